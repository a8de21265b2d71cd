# SPDX-License-Identifier: BSD-3-Clause
# Stock software under `tagwire emulate mlx5`: judges of the model that were not written with it.
# shellcheck shell=bash

# The conda stack has its own rdma-core; perftest and pyverbs are Debian's.
for stack in ompi4 ompi5; do
    emulated_row run_devinfo stack=$stack
    for program in rc_pingpong,-c rc_pingpong,-e,-N srq_pingpong,-c ud_pingpong,-c; do
        emulated_row run_pair stack=$stack perftest=ibv_$program nonzero=doorbells
    done
    emulated_row run_pair stack=$stack label=roce wrap="$EMULATE_MLX5 --link roce" \
        perftest=ibv_rc_pingpong,-c,-g,0 nonzero=doorbells
done
for program in send_lat send_lat,-e read_lat,-e write_bw read_bw atomic_lat write_bw,-c,DC; do
    emulated_row run_pair perftest=ib_$program,-F,-n,500 nonzero=doorbells
done
emulated_row run_pyverbs perftest=tag_matching:4 nonzero='nic_matched unexpected rndv_offloaded'
emulated_row run_refusals wrap='tagwire emulate hns' device=hns_0:1 perftest=all:40 \
    label=UD,UC,SRQ,XRC,address-handles,memory-window limit=120
emulated_row run_refusals wrap='tagwire emulate mlx4' device=mlx4_0:1 perftest=all:25 label=RC,UD \
    limit=180 full=y
emulated_row run_refusals wrap='tagwire emulate mlx5' perftest=all:80 limit=240 full=y \
    label=UC,clock,packet-pacing,memory-keys
emulated_row run_pyverbs perftest=mlx5_dc:2 nonzero=doorbells
emulated_row run_pyverbs perftest=atomic,cq,cq_events,cqex,qpex,mlx5_cq,mlx5_raw_wqe:39

# Every pair of values from two columns occurs in one of these.
pairwise='
    ompi4/rc/2/default  ompi4/dc/8/0
    mpich/rc/8/default  mpich/dc/2/0
    ompi5/rc/2/0        ompi5/dc/8/default
'
for stack in ompi4 mpich ompi5; do
    for transport in rc dc; do
        for ranks in 2 8; do
            for thresh in default 0; do
                full=y
                [[ $pairwise != *" $stack/$transport/$ranks/$thresh"[[:space:]]* ]] || full=
                # Eight ranks are slow here, so they run in the pairs alone.
                [[ $ranks != 8 || ! $full ]] || continue
                stock_ucx_rows $transport stack="$stack" ranks=$ranks thresh=${thresh#default} full=$full
            done
        done
    done
done

for stack in ompi4 ompi5; do
    stock_ucx_row run_offload rc stack=$stack label=no-devx wrap="$EMULATE_MLX5 --without devx"
done
# On RoCE v2, UCX 1.13 fails an assertion of its own as it connects a DEVX command QP.
stock_ucx_row run_offload dc stack=ompi5 label=roce wrap="$EMULATE_MLX5 --link roce"

# The cases that those rows omit fail in UCX itself.
for stack in ompi4 ompi5; do
    for case in buffer-reuse truncate truncate-synchronous; do
        stock_ucx_row run_ucx_aborts dc stack=$stack perftest=$case omit= full=y
    done
    stock_ucx_row run_late_cancel dc stack=$stack full=y
done
