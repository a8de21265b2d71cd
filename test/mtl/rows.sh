# SPDX-License-Identifier: BSD-3-Clause
# Rows that run the cases of this directory. `threads` and `huge` suit any MPI stack.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

# mtl_tests_run CASE...
mtl_tests_run()
{
    local program=$build/matrix/$stack/mtl-tests

    compile "$mpicc" "$program" "$test_dir"/mtl/*.[ch] "$test_dir"/mpi/{job,buffer,signalling}.[ch]
    run_limited "${launch[@]}" "${mpirun[@]}" "$program" "$@"
    grep -q "^ok ${*: -1}" "$log" || fail "the tests did not reach their end"
    "$judge"
}

run_threads()
{
    local cases=(threads)

    [[ $via != mtl ]] || cases=(threads-freeing patterns)
    # Unbound, or a rank's threads would share one core and never run at once.
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 \
        mtl_tests_run "${cases[@]}"
}

run_freeing_threads()
{
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 \
        mtl_tests_run threads-freeing threads-reusing threads-calling-back
}

run_huge()
{
    (($(awk '/^MemAvailable/ { print $2 }' /proc/meminfo) > 6 << 20)) ||
        skip "less than 6 GiB of memory is free"
    mtl_tests_run huge
}
