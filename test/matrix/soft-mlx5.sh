# SPDX-License-Identifier: BSD-3-Clause
# The software mlx5 under UCP, on every stack.
# shellcheck shell=bash

# Every pair of values from two columns occurs in one of these.
pairwise='
    ompi4/2/default/1    ompi4/8/0/127        ompi4/8/default/default
    mpich/8/0/1          mpich/2/default/127  mpich/2/0/default
    ompi5/2/0/1          ompi5/8/default/127  ompi5/2/default/default
    mpich5/2/0/1         mpich5/8/default/127 mpich5/2/default/default
'
for stack in "${STACKS[@]}"; do
    for ranks in 2 8; do
        for thresh in default 0; do
            for list in 1 127 default; do
                full=y
                [[ $pairwise != *" $stack/$ranks/$thresh/$list"[[:space:]]* ]] || full=
                mpi_rows stack="$stack" ranks=$ranks thresh=${thresh#default} \
                    list=${list#default} full=$full
            done
        done
    done
done

for stack in "${STACKS[@]}"; do
    full=y
    [[ $stack != ompi4 ]] || full=
    mpi_rows stack="$stack" ranks=4 thresh=0 list=0 full=$full
    mpi_rows stack="$stack" ranks=8 list=127 label=one-initiator nonzero=dci_switches full=$full \
        env='UCX_TAGWIRE_NUM_DCI=1 UCX_TAGWIRE_WINDOW=1' overlap=n limit=180
    mpi_rows stack="$stack" ranks=4 label=no-cross-memory full=$full \
        env=UCX_TAGWIRE_CROSS_MEMORY=n overlap=n
    mpi_rows stack="$stack" ranks=2 label=seccomp needs=refuse_cross_memory full=$full overlap=n
    row run_semantics stack="$stack" label=all-rendezvous env=UCX_RNDV_THRESH=0 full=y
    row run_control stack="$stack" env=UCX_TM_THRESH=inf full=$full
done

# On a software device UCP copies eager messages unless it is told otherwise.
row run_semantics stack=ompi4 label=eager-zcopy env=UCX_ZCOPY_THRESH=512 full=y
row run_semantics stack=ompi5 label=eager-zcopy env=UCX_ZCOPY_THRESH=512

# UCP 1.13 always reads; later ones can have the sender write into the posted buffer.
row run_semantics stack=ompi5 label=put-rendezvous env=UCX_RNDV_SCHEME=put_zcopy nonzero=put full=y

# Matching stays offloaded here, and only the rendezvous goes to software.
in_software='UCX_TM_SW_RNDV=y UCX_PROTO_ENABLE=n' # UCX's newer protocols ignore the first
row run_control stack=ompi4 label=software-rndv env="$in_software"
row run_control stack=ompi4 list=0 label=software-rndv env="$in_software" full=y

row run_hpcc stack=ompi4 ranks=4 nonzero='nic_matched rndv_offloaded'
for stack in ompi4 ompi5; do
    row run_perftest stack=$stack perftest=am_lat
    row run_perftest stack=$stack perftest=tag_lat nonzero=nic_matched
    row run_perftest stack=$stack perftest=tag_bw
done

for way in direct shared; do
    mpi_rows ranks=2 label=copy-$way env=UCX_TAGWIRE_COPY=$way full=y
done
mpi_rows ranks=2 label=uncached env=UCX_TAGWIRE_STORES=uncached full=y
