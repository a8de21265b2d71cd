# SPDX-License-Identifier: BSD-3-Clause
# The HPC Challenge suite, as Debian builds it for Open MPI. It checks its own results.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

run_hpcc()
{
    # The suite sizes all its tests from HPL's matrix order, and needs a 2 x 2 grid of ranks.
    cp "$test_dir/stock/hpccinf.txt" .
    run_limited "${launch[@]}" "${mpirun[@]}" hpcc
    grep -E '^Success=|FAILED' hpccoutf.txt
    grep -qx Success=1 hpccoutf.txt || fail "hpcc did not report Success=1"
    ! grep -q FAILED hpccoutf.txt || fail "one of hpcc's checks failed"
    "$judge"
}
