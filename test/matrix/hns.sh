# SPDX-License-Identifier: BSD-3-Clause
# The hns family under UCP, and the stock libhns on the same model.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

readonly EMULATE_HNS='tagwire emulate hns --strict --stats'

judge_without_inline()
{
    judge_tagwire
    (($(counter_sum 'tagwire' rq_inline) == 0)) || fail "RQ inline was used"
}

# hns_rows soft-hns|hns_0:1 granted|off|refused [KEY=VALUE]...
hns_rows()
{
    local emulate='' settings='' proof=judge=judge_without_inline

    [[ $1 == soft-hns ]] || emulate=$EMULATE_HNS
    case $1/$2 in
    */granted) proof=nonzero=rq_inline ;;
    */off) settings=UCX_TAGWIRE_RQ_INLINE=n ;;
    soft-hns/refused) settings=UCX_TAGWIRE_SOFT_RQ_INLINE=n ;;
    */refused) emulate+=' --without rq-inline' ;;
    esac
    mpi_rows device="$1" label="inline-$2" holds=0 wrap="$emulate" env="$settings" "$proof" \
        limit=120 "${@:3}"
}

# Every pair of values from the first three columns occurs in one of these. The full matrix adds
# the other ways to combine the first two.
pairwise='
    soft-hns/granted/ompi4/8  hns_0:1/granted/mpich/2  soft-hns/granted/ompi5/2
    hns_0:1/off/ompi4/2       soft-hns/off/mpich/8     soft-hns/off/ompi5/2
    soft-hns/refused/ompi4/2  soft-hns/refused/mpich/2 hns_0:1/refused/ompi5/2
'
for device in soft-hns hns_0:1; do
    for inline in granted off refused; do
        for stack in ompi4 mpich ompi5; do
            for ranks in 2 8; do
                full=y thresh=
                [[ $pairwise != *" $device/$inline/$stack/$ranks"[[:space:]]* ]] || full=
                [[ ! $full || $stack/$ranks == ompi4/2 ]] || continue
                [[ $ranks == 2 ]] || thresh=0
                hns_rows $device $inline stack="$stack" ranks=$ranks thresh=$thresh full=$full
            done
        done
    done
done

for stack in ompi4 mpich; do
    mpi_rows device=soft-hns stack="$stack" ranks=2 label=one-credit holds=0 full=y limit=120 \
        env='UCX_TAGWIRE_WINDOW=1 UCX_TAGWIRE_TX_QUEUE_LEN=64'
    mpi_rows device=soft-hns stack="$stack" ranks=4 label=no-cross-memory holds=0 full=y \
        env=UCX_TAGWIRE_CROSS_MEMORY=n
done
row run_hpcc device=soft-hns ranks=4 nonzero='rq_inline host_matched'
for setting in RQ_INLINE SOFT_RQ_INLINE; do
    row run_hpcc device=soft-hns ranks=4 label=$setting=n env=UCX_TAGWIRE_$setting=n \
        judge=judge_without_inline full=y
done

# Debian's libhns does not ask for RQ inline, and conda-forge's does. 32 bytes fill a receive WQE of
# one entry exactly.
stock_hns_row()
{
    emulated_row run_pair wrap="$EMULATE_HNS" "$@"
}

# Debian's perftest on the rdma-core of the conda stack.
use_conda_verbs()
{
    env+=" LD_LIBRARY_PATH=$conda_prefix/lib"
}

for stack in ompi4 ompi5; do
    stock_hns_row stack=$stack perftest=ibv_rc_pingpong,-c,-g,0,-n,200 nonzero=received
    stock_hns_row stack=$stack perftest=ibv_rc_pingpong,-c,-g,0,-e,-n,200 nonzero=received
done
stock_hns_row stack=ompi5 perftest=ibv_rc_pingpong,-c,-g,0,-s,32,-n,200 nonzero=rq_inline
stock_hns_row stack=ompi5 perftest=ib_send_lat,-F,-n,200 needs=use_conda_verbs nonzero=rq_inline
for program in send_lat write_bw read_bw atomic_lat; do
    stock_hns_row perftest=ib_$program,-F,-n,200 nonzero=doorbells
done
