# SPDX-License-Identifier: BSD-3-Clause
# MPI jobs that are killed, confined or starved. See docs/internals/failures.md.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

require_no_crash()
{
    local crash='Caught signal|Segmentation fault|Bus error|Assertion'

    ! grep -aqE "$crash" "$log" || fail "a process crashed: $(grep -aE -m 1 "$crash" "$log")"
}

# kill_ranks PID...: the job must then fail within 5 s, and take its other ranks with it.
kill_ranks()
{
    local start=${EPOCHREALTIME/[.,]/} pid

    kill -KILL "$@"
    ! wait "$job" || fail "the job claims success"
    for pid in "${pids[@]}"; do
        while grep -qs '^State:.[^Z]' "/proc/$pid/status"; do
            ((${EPOCHREALTIME/[.,]/} - start < 5000000)) || fail "rank $pid lives on"
            sleep 0.05
        done
    done
    echo "the job ended after $(((${EPOCHREALTIME/[.,]/} - start) / 1000)) ms"
    ((${EPOCHREALTIME/[.,]/} - start < 5000000)) || fail "the job took over 5 s to end"
    require_no_crash
}

needs_namespaces()
{
    unshare --map-root-user --mount --pid --fork --mount-proc true ||
        skip "this user may not create namespaces"
}

# For needs=.
contain()
{
    needs_namespaces
    wrap="$test_dir/faults/contained $build $wrap"
}

require_nothing_left()
{
    grep -q '^contained: searched' "$log" || fail "nobody looked for what is left"
    ! grep -q '^left: ' "$log" || fail "$(grep -m 1 '^left: ' "$log")"
}

run_one_killed()
{
    soak_start
    kill_ranks "${pids[seed % ranks]}"
}

run_all_killed()
{
    soak_start
    kill_ranks "${pids[@]}"
    require_nothing_left
}

# The control for require_nothing_left.
run_leftovers()
{
    run_limited "${launch[@]}" touch /tmp/one /dev/shm/two
    (($(grep -c '^left: ' "$log") == 2)) || fail "files that were left went unnoticed"
}

run_small_shm()
{
    soak_run "$SOAK_SHORT"
    require_nothing_left
}

# Their seeds differ, so a message that strayed would fail its comparison.
run_two_jobs()
{
    soak_start
    run_limited "${launch[@]}" "${mpirun[@]}" "$soak" "$SOAK_SHORT" $((seed + 1))
    soak_require_passed 1
    soak_stop
}

run_refused_reads()
{
    soak_run "$SOAK_SHORT"
}

# works_or_says CAUSE WRAPPER...: true if the job works on Tagwire; false if it gives CAUSE, and
# either stops at its start or runs without Tagwire.
works_or_says()
{
    local status=0

    soak_compile
    : >"$log"
    start_limited "${launch[@]}" "${mpirun[@]}" "${@:2}" "$soak" "$SOAK_SHORT"
    wait $! || status=$?
    require_no_crash
    if ((status == 0)) && grep -aq '^tagwire: running without Tagwire' "$log"; then
        judge=true soak_require_passed 1
        grep -aqE "$1" "$log" || fail "the job left Tagwire without saying '$1'"
        echo "runs without Tagwire after '$1'" >&3
        return 1
    elif ((status == 0)); then
        soak_require_passed 1
        return
    fi
    ((status != 124)) || fail "timed out after $limit s"
    ! grep -aq '^running: ' "$log" || fail "the job stopped, and not at its start"
    grep -aqE "$1" "$log" || fail "the job stopped without saying '$1'"
    echo "stops with '$1'" >&3
    return 1
}

run_pid_namespaces()
{
    soak_run "$SOAK_SHORT" unshare --map-current-user --pid --fork --mount-proc
}

run_user_namespaces()
{
    soak_run "$SOAK_SHORT" unshare --map-current-user
}

run_ipc_namespaces()
{
    if [[ $via == mtl ]]; then
        works_or_says 'another IPC or network namespace' unshare --map-current-user --ipc || :
        return
    fi
    UCX_NET_DEVICES=lo judge=true soak_run "$SOAK_SHORT" unshare --map-current-user --ipc
    grep -aq 'another IPC or network namespace' "$log" || fail "the detour is not explained"
}

run_small_files()
{
    export OMPI_MCA_btl_sm_segment_size=$((4 << 20)) # Open MPI 5's own file would pass the limit
    soak_run "$SOAK_SHORT" prlimit --fsize=$((6 << 20))
}

# Less than two segments with all their lanes, beyond what the rank needs otherwise.
run_small_address_space()
{
    local kib

    soak_start prlimit --as=$((4 << 30))
    kib=$(awk '$1 == "VmSize:" { print $2 }' "/proc/${pids[0]}/status")
    soak_stop
    soak_run "$SOAK_SHORT" prlimit --as=$((kib << 10))
}

# Goes down from what a rank uses, until the job stops.
run_few_descriptors()
{
    local used most

    soak_start
    used=("/proc/${pids[0]}/fd"/*)
    soak_stop
    # A start takes more: Open MPI opens every pml, UCP's too, and then closes all but one.
    works_or_says 'no cause' prlimit --nofile=$((${#used[@]} + 2 * ranks + 8))
    for ((most = ${#used[@]}; most > 0; most--)); do
        works_or_says 'Too many open files|no file descriptor left|number of files' prlimit --nofile=$most ||
            return 0
    done
    fail "the limit had no effect"
}

# Far more ranks than cores, and at each port more senders than it polls. test/soak/scale times it.
run_crowd()
{
    local program=$build/matrix/$stack/crowd

    compile "$mpicc" "$program" "$test_dir"/soak/{alltoall.c,footprint.[ch]} "$test_dir"/mpi/job.[ch]
    run_limited "${launch[@]}" "${mpirun[@]}" "$program"
    grep -q '^figure us/32768B ' "$log" || fail "the job did not reach its last exchange"
    "$judge"
}

run_soak()
{
    soak_run "${SOAK_MESSAGES:-400000}"
    grep -a '^passed: ' "$log" | awk -F '[ =]' '
        { messages += $3; bytes += $5; if ($7 > growth) growth = $7 }
        END { printf "%d messages, %.1f GB, grew by %d KiB\n", messages, bytes / 1e9, growth }' >&3
}

for device in soft-mlx5 soft-mlx4 soft-hns; do
    for via in ucx mtl; do
        # The other rows take much the same path through the software NIC.
        keys=(device="$device" via="$via") rest=y every=y
        [[ $via == mtl ]] || every=''
        [[ $device/$via != soft-mlx5/ucx ]] || rest=''

        row run_one_killed "${keys[@]}" ranks=4 full=$every
        row run_all_killed "${keys[@]}" needs=contain full=$rest
        row run_small_shm "${keys[@]}" ranks=10 needs=contain full=$rest
        row run_two_jobs "${keys[@]}" full=$rest
        row run_refused_reads "${keys[@]}" needs=refuse_cross_memory full=y
        row run_pid_namespaces "${keys[@]}" needs=needs_namespaces full=$rest
        row run_user_namespaces "${keys[@]}" needs=needs_namespaces full=$every
        row run_ipc_namespaces "${keys[@]}" needs=needs_namespaces full=$rest
        row run_small_address_space "${keys[@]}" full=$rest
        row run_few_descriptors "${keys[@]}" full=$rest
        row run_small_files "${keys[@]}" full=$rest
        row run_crowd "${keys[@]}" ranks=64 full=$rest limit=120
        row run_soak "${keys[@]}" full=y limit=$((60 + ${SOAK_MESSAGES:-0} / 10000))
    done
done

row run_one_killed ranks=4 stack=mpich full=y
row run_one_killed ranks=4 stack=ompi5 full=y
row run_leftovers needs=contain launcher=launch_plain
