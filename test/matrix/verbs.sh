# SPDX-License-Identifier: BSD-3-Clause
# The hardware path under UCP: Tagwire on the stock libmlx5, on an emulated ConnectX.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

# connectx_rows LABEL OPTIONS TAGS [KEY=VALUE]...
connectx_rows()
{
    mpi_rows device=mlx5_0:1 label="$1" wrap="tagwire emulate mlx5 --strict $2" holds="$3" \
        limit=120 "${@:4}"
}

connectx_rows devx '' 127 stack=ompi4
connectx_rows no-devx '--without devx' 0 stack=ompi5
connectx_rows roce '--link roce' 127 stack=mpich thresh=0 full=y
connectx_rows roce-no-devx '--link roce --without devx' 0 stack=ompi4 ranks=4 full=y
# Here inline messages take up to four blocks each, which is a quarter of this queue.
connectx_rows short-queue '' 127 stack=ompi4 env=UCX_TAGWIRE_TX_QUEUE_LEN=16 full=y

# second_rank_gets VARIABLE=VALUE
second_rank_gets()
{
    # shellcheck disable=SC2016 # the rank's shell expands it
    mpirun+=(sh -c '[ "$OMPI_COMM_WORLD_RANK" != 1 ] || export "$0"; exec "$@"' "$1")
}

second_rank_has_no_devx()
{
    second_rank_gets TAGWIRE_EMU_WITHOUT=devx
}

row run_semantics device=mlx5_0:1 label=mixed wrap='tagwire emulate mlx5 --strict' limit=120 \
    needs=second_rank_has_no_devx nonzero='nic_matched host_matched' full=y

# require_job_stops [OPTION]...: under an emulator with these options, a job on $device fails.
require_job_stops()
{
    local program=$build/matrix/$stack/mpi-tests

    compile "$mpicc" "$program" "$test_dir"/mpi/*.[ch]
    start_limited tagwire emulate "${device%_*}" "$@" \
        tagwire run --device "$device" "${mpirun[@]}" "$program" self
    wait $!
    case $? in 0 | 124) fail "the job did not stop by itself" ;; esac
}

# The second rank gets $env, and the job must stop with the words in $label. $perftest is the link.
run_refusal()
{
    second_rank_gets "$env"
    device=mlx5_0:1 require_job_stops --strict --link "${perftest:-infiniband}"
    grep -aF 'the peer' "$log" | grep -aqF "${label//-/ }" || fail "the cause is not named"
}

row run_refusal label=software-hns env=UCX_TAGWIRE_DEVICE=soft-hns
row run_refusal label=uses-RoCE env=TAGWIRE_EMU_LINK=roce
row run_refusal label=another-subnet env=TAGWIRE_EMU_WITH=other-subnet
row run_refusal label=partition-key-0x8001 env=TAGWIRE_EMU_WITH=limited-pkey full=y
row run_refusal label=MTU-of-1024 env=TAGWIRE_EMU_WITH=small-mtu full=y
row run_refusal label=DC-version-1 env=TAGWIRE_EMU_MODEL=connectx-4 full=y
row run_refusal label=RoCE-v1 env=TAGWIRE_EMU_WITH=roce-v1 perftest=roce full=y

# $label is the event that the emulator raises as the job starts.
run_device_failure()
{
    mpirun+=(env TAGWIRE_EMU_EVENT="$label") # or `tagwire run` would meet it first
    require_job_stops
    grep -q "$device has failed: .*catastrophic error" "$log" || fail "the cause is not named"
}

row run_device_failure device=mlx5_0:1 label=srq-error
row run_device_failure device=mlx5_0:1 label=fatal full=y
row run_device_failure device=mlx4_0:1 label=fatal full=y
row run_device_failure device=hns_0:1 label=fatal

run_cross_compile()
{
    command -v aarch64-linux-gnu-gcc || skip "there is no aarch64-linux-gnu-gcc"
    run_limited make -s -C "$build" cross-compile
}

row run_cross_compile label=arm64 launcher=launch_plain limit=120

# The MPI cases under the other reading of each inferred rule that Tagwire hedges.
row run_semantics device=mlx5_0:1 label=other-rules thresh=0 limit=240 full=y \
    wrap="$EMULATE_MLX5 --with other-phase-rule,remove-first,adaptive-routing,xrq-key,named-truncation"
row run_offload device=mlx5_0:1 label=other-rules holds=127 limit=240 full=y \
    wrap="$EMULATE_MLX5 --with other-phase-rule,xrq-key,named-truncation"
row run_semantics device=mlx4_0:1 label=other-rules limit=240 full=y \
    wrap='tagwire emulate mlx4 --strict --host one --with no-mac-loopback'
