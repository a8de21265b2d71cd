# SPDX-License-Identifier: BSD-3-Clause
# Rows that run the cases in test/mpi, or a program of their own.
# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with row.sh

readonly DEFAULT_LIST_SIZE=8191 DEFAULT_THRESH=1024

# mpi_rows [KEY=VALUE]...
# Counters appear only when a job ends, so the cases that are judged by them get a job of their own.
mpi_rows()
{
    row run_semantics "$@"
    row run_offload "$@"
}

# program_run PATTERN SOURCE... [-- ARGUMENT...]
# Compiles a program, named after its first source, runs it under $mpirun and calls the judge.
# PATTERN matches the line that it prints at its end.
program_run()
{
    local pattern=$1 program sources=()

    program=$build/matrix/$stack/$(basename "$2" .c)
    while shift && (($#)) && [[ $1 != -- ]]; do
        sources+=("$1")
    done
    compile "$mpicc" "$program" "${sources[@]}"
    run_limited "${launch[@]}" "${mpirun[@]}" "$program" "${@:2}"
    grep -aq "$pattern" "$log" || fail "the program did not reach its end"
    "$judge"
}

# mpi_tests_run ARGUMENT...: runs the test program and hands its account of events to the judge.
mpi_tests_run()
{
    local program=$build/matrix/$stack/mpi-tests options=(--seed "$seed") name
    local listed overflowed rendezvous unexpected

    for name in $omit; do
        options+=(--omit "$name")
    done
    compile "$mpicc" "$program" "$test_dir"/mpi/*.[ch]
    run_limited "${launch[@]}" "${mpirun[@]}" "$program" "${options[@]}" "$@"
    grep -aq '^passed: ' "$log" || fail "the tests did not reach their end"
    for name in listed overflowed rendezvous unexpected; do
        printf -v "$name" %d "$(counter_sum passed: "$name")"
    done
    "$judge"
}

run_semantics()
{
    mpi_tests_run semantics
}

run_offload()
{
    local list_size=${holds:-${list:-$DEFAULT_LIST_SIZE}} options=()

    if [[ $via == mtl ]]; then
        options+=(--threshold 0)
    else
        options+=(--threshold "${thresh:-$DEFAULT_THRESH}")
    fi
    # Where a rank's neighbours use shared memory, no route offloads a receive from any source.
    [[ ($via != mtl && $stack != mpich) || ${has_neighbours:-} ]] || options+=(--any-source)
    # The front would keep the receives of this case from the transport, whose list it tests.
    [[ $omit == *overflow* || ${launch[*]} != *"tagwire run"* ]] || export UCX_TAGWIRE_FRONT_DEPTH=1M
    # The host's matcher runs only when the receiver calls MPI.
    [[ $overlap != n && $list_size != 0 ]] || options+=(--omit overlap)
    mpi_tests_run --list-size "$list_size" "${options[@]}" offload
}

# The control for run_offload: with offload switched off, the data is right but the judge objects.
run_control()
{
    local objection overlap=n

    objection=$(run_offload 3>&1 >>"$log") && fail "the counters passed with offload off"
    [[ $objection == "too "* ]] || fail "$objection"
    echo "as it should, $objection" >&3
}

# For needs=: runs the row where the kernel refuses cross-process reads and writes.
refuse_cross_memory()
{
    local program=$build/matrix/refuse-cross-memory

    compile cc "$program" "$test_dir/harness/refuse_cross_memory.c"
    wrap="$program $wrap"
}

# For a row that spawns. MPICH 5 releases a request twice if a send between two jobs has to wait, and
# UCX warns at the end. Plain mpirun gets the same warning with UCX_TLS=tcp.
excuse_double_release()
{
    # shellcheck disable=SC2034 # finish_limited reads it
    [[ $stack != mpich5 ]] || foreign_warning='was not returned to mpool ucp_requests'
}
