# SPDX-License-Identifier: BSD-3-Clause
# The Open MPI component, on every family.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

# mtl_tests_run CASE...: runs cases of test/mtl.
mtl_tests_run()
{
    local program=$build/matrix/$stack/mtl-tests

    compile "$mpicc" "$program" "$test_dir"/mtl/*.[ch] "$test_dir"/mpi/{job,buffer}.[ch]
    run_limited "${launch[@]}" "${mpirun[@]}" "$program" "$@"
    grep -q "^ok ${*: -1}" "$log" || fail "the tests did not reach their end"
    "$judge"
}

run_mtl_cases()
{
    local name cases=()

    for name in patterns persistent displaced-type communicators window; do
        [[ " $omit " == *" $name "* ]] || cases+=("$name")
    done
    OMPI_MCA_osc=pt2pt mtl_tests_run "${cases[@]}"
}

run_threads()
{
    # Unbound, or a rank's threads would share one core and never run at once.
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 \
        mtl_tests_run threads patterns
}

run_huge()
{
    (($(awk '/^MemAvailable/ { print $2 }' /proc/meminfo) > 6 << 20)) ||
        skip "less than 6 GiB of memory is free"
    mtl_tests_run huge
}

mpi_rows via=mtl ranks=2
mpi_rows via=mtl ranks=8 list=127
mpi_rows via=mtl ranks=4 list=0 omit=large # whose rendezvous need the list
mpi_rows via=mtl ranks=8 full=y
mpi_rows via=mtl ranks=2 list=1 full=y
mpi_rows via=mtl ranks=4 label=no-cross-memory env=UCX_TAGWIRE_CROSS_MEMORY=n overlap=n full=y
row run_semantics via=mtl ranks=4 label=through-cm env=OMPI_MCA_mtl_tagwire_direct=0
row run_semantics via=mtl ranks=4 label=narrow-window \
    env='UCX_TAGWIRE_NUM_DCI=1 UCX_TAGWIRE_WINDOW=1'
row run_mtl_cases via=mtl ranks=4
row run_mtl_cases via=mtl ranks=4 label=through-cm env=OMPI_MCA_mtl_tagwire_direct=0 omit=persistent
row run_threads via=mtl
row run_huge via=mtl full=y limit=120
row run_hpcc via=mtl ranks=4 nonzero='nic_matched rndv_offloaded'
