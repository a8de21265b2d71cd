# SPDX-License-Identifier: BSD-3-Clause
# LAMMPS, NetPIPE and mpi4py, as Debian builds them for Open MPI.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

readonly LAMMPS_INPUT=/usr/share/lammps/examples/melt/in.melt

# lammps_thermo LOG: the table of temperature, energies and pressure.
lammps_thermo()
{
    sed -n '/^ *Step /,/^Loop time/{/^Loop time/!p}' "$1"
}

run_lammps()
{
    [[ -f $LAMMPS_INPUT ]] || skip "lammps-examples is not installed"
    run_limited "${mpirun[@]}" --mca pml ob1 lmp -in "$LAMMPS_INPUT" -log ob1.log
    run_limited "${launch[@]}" "${mpirun[@]}" lmp -in "$LAMMPS_INPUT" -log tagwire.log
    lammps_thermo ob1.log | grep -qE '^ *250 ' || fail "LAMMPS did not reach its last step"
    diff <(lammps_thermo ob1.log) <(lammps_thermo tagwire.log) || fail "the output is not ob1's"
    "$judge"
}

# With receives made late, posted ahead (-a), and posted ahead for any source with MPI_Ssend.
run_netpipe()
{
    local options

    for options in '' -a '-a -S -z'; do
        rm -f np.out
        # shellcheck disable=SC2086 # several words
        run_limited "${launch[@]}" "${mpirun[@]}" NPopenmpi -i -n 5 -u $((4 << 20)) $options
        (($(awk 'END { print $1 }' np.out) > 3 << 20)) || fail "NetPIPE did not reach its end"
    done
    grep -aq 'Integrity check passed' "$log" || fail "NetPIPE checked nothing"
    ! grep -aq 'Integrity check failed' "$log" || fail "NetPIPE got wrong data"
    "$judge"
}

run_mpi4py()
{
    run_limited "${launch[@]}" "${mpirun[@]}" /usr/bin/python3 -m mpi4py \
        "$test_dir/programs/objects.py"
    grep -aq '^passed:' "$log" || fail "the program did not reach its end"
    "$judge"
}
