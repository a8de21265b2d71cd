# SPDX-License-Identifier: BSD-3-Clause
# The soak program as the job that a row runs, or starts and then kills.
# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with row.sh

readonly SOAK_SHORT=20000 SOAK_ENDLESS=100000000000

# Sets $soak.
soak_compile()
{
    soak=$build/matrix/$stack/soak
    compile "$mpicc" "$soak" "$test_dir"/soak/{soak.c,footprint.[ch]} "$test_dir"/mpi/job.[ch]
}

# soak_require_passed JOBS: every rank of so many jobs has checked all its messages.
soak_require_passed()
{
    (($(grep -ac '^passed: ' "$log") == $1 * ranks)) || fail "not every rank reached the end"
    "$judge"
}

# soak_run MESSAGES [WRAPPER]...
soak_run()
{
    soak_compile
    run_limited "${launch[@]}" "${mpirun[@]}" "${@:2}" "$soak" "$1" "$seed"
    soak_require_passed 1
}

# Starts a job that does not end, and sets $job and $pids once all its ranks have exchanged messages.
soak_start()
{
    soak_compile
    start_limited "${launch[@]}" "${mpirun[@]}" "$@" "$soak" "$SOAK_ENDLESS" "$seed"
    job=$!
    until mapfile -t pids < <(sed -n 's/^running: pid=//p' "$log") && ((${#pids[@]} == ranks)); do
        kill -0 "$job" 2>/dev/null || fail "the job did not start"
        sleep 0.05
    done
}

soak_stop()
{
    kill -KILL "${pids[@]}" || fail "the job has ended by itself"
    wait "$job" || :
}
