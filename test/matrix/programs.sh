# SPDX-License-Identifier: BSD-3-Clause
# What UCX and MPI programs expect besides tagged messages, on every family.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

# A UCP program forks into two processes; src/cli/helper.h says why that needs the setting.
ucp_program_run()
{
    local mpirun=()

    UCX_VFS_ENABLE=n program_run '^passed:' "$test_dir/programs/$1.c" \
        "$test_dir"/harness/pair.[ch] -lucp -lucs
}

mpi_program_run()
{
    program_run '^passed:' "$test_dir/programs/$1.c" "$test_dir"/mpi/{job,buffer}.[ch]
}

# require_atomics COUNT: UCP on hns, which lacks most atomics, and MPICH send messages instead.
require_atomics()
{
    local counter=atomic

    [[ $device != soft-hns && $stack != mpich* ]] || counter=am
    counter_require "tagwire: device=$device " $counter "$1"
}

run_waits()
{
    ucp_program_run waits
}

run_atomics()
{
    UCX_TLS=tagwire ucp_program_run atomics
    require_atomics "$(counter_sum made: atomics)"
}

run_forks()
{
    mpi_program_run forks
}

# Open MPI's windows go through UCP only for a user who asks.
run_windows()
{
    local kinds=1

    # Under MPICH 5 an allocated window is in shared memory, so only the created one is counted.
    [[ $stack != mpich5 ]] || kinds=2
    UCX_TLS=tagwire OMPI_MCA_osc=ucx,sm OMPI_MCA_osc_ucx_priority=101 mpi_program_run windows
    counter_require "tagwire: device=$device " put $(($(counter_sum passed: puts) / kinds))
    counter_require "tagwire: device=$device " get $(($(counter_sum passed: gets) / kinds))
    require_atomics "$(counter_sum passed: atomics)"
}

run_window_habits()
{
    local cases=(displaced-types atomic-types dynamic-regions polling-target)

    # MPICH's locks wait for their target under plain mpirun too.
    [[ $stack == mpich* ]] || cases+=(computing-target)
    program_run '^passed:' "$test_dir"/{programs/window_habits.c,mpi/job.[ch]} -- "${cases[@]}"
}

run_allocated_windows()
{
    local profiler=$build/matrix/$stack/allocated_windows.so

    compile "$mpicc" "$profiler" -shared -fPIC "$test_dir"/programs/window_profiler.[ch]
    program_run '^passed:' "$test_dir"/{programs/allocated_windows.c,mpi/job.[ch]} "$profiler"
}

run_stopped()
{
    UCX_TAGWIRE_TIMEOUT=0.2s mpi_program_run stopped
}

# MPI and UCX have reports of their own. One with a frame of Tagwire's near its top is Tagwire's.
run_defined()
{
    local mpirun=("${mpirun[@]}" valgrind --quiet --num-callers=3 --fullpath-after=) windows=()

    command -v valgrind || skip "valgrind is not installed"
    [[ $stack != ompi4 || $via != ucx ]] || windows=(windows)
    UCX_TLS=tagwire OMPI_MCA_osc=ucx OMPI_MCA_osc_ucx_priority=101 judge=true \
        program_run '^passed:' "$test_dir/programs/defined.c" -- "${windows[@]}"
    # The conda environment may lie within the checkout.
    ! grep -aqE "^==.* 0x.*\((in )?($build|$(realpath "$test_dir/.."))/" \
        <(grep -avF "(in ${conda_prefix:-none}/" "$log") ||
        fail "memcheck reports Tagwire's code"
    "$judge"
}

run_early_posts()
{
    mpi_program_run early_posts
}

run_partitions()
{
    local mpirun=("${mpirun[@]}" valgrind --quiet --undef-value-errors=no)

    command -v valgrind || skip "valgrind is not installed"
    program_run '^passed:' "$test_dir/programs/partitions.c"
    ! grep -aq "inside a block of size .* free'd" "$log" || fail "freed memory was used"
}

# For needs=. Root's capabilities would show it processes that are not dumpable.
drop_capabilities()
{
    ((EUID != 0)) || wrap="setpriv --bounding-set=-all --inh-caps=-all $wrap"
}

run_hidden_ranks()
{
    mpi_program_run hidden
}

run_hidden_sleepers()
{
    WAITS_HIDDEN=y ucp_program_run waits
}

run_absent_senders()
{
    mpi_program_run absent_senders
}

run_funnel()
{
    mpi_program_run funnel
}

run_idle_threads()
{
    local cflags=("${cflags[@]}" -rdynamic)

    mpi_program_run idle_threads
}

run_example()
{
    local mpirun=()

    program_run '^ucp_tag: received 1048575 bytes' "$test_dir/../contrib/examples/ucp_tag.c" \
        -lucp -lucs
}

# Without --full: every family under Open MPI 4, and soft-mlx5 on every stack.
for family in soft-mlx5 soft-mlx4 soft-hns; do
    matched=host_matched others=y
    [[ $family != soft-mlx5 ]] || matched=nic_matched others=''
    for stack in "${STACKS[@]}"; do
        keys=(device="$family" stack="$stack")
        [[ $stack == ompi4 ]] || keys+=(full="$others")
        row run_threads "${keys[@]}" thresh=0 nonzero=$matched
        row run_forks "${keys[@]}" nonzero=$matched
        row run_windows "${keys[@]}"
        row run_window_habits "${keys[@]}"
        [[ $stack != mpich* ]] || continue # the same UCX as an Open MPI
        row run_waits "${keys[@]}" nonzero=$matched
        row run_atomics "${keys[@]}"
    done
    slow=y
    [[ $family != soft-mlx4 ]] || slow=''
    row run_stopped device=$family ranks=3 via=mtl nonzero=$matched full="$slow"
    row run_stopped device=$family ranks=3 nonzero=$matched full=y
    row run_defined device=$family thresh=0 nonzero=$matched limit=180 full="$others"
    row run_defined device=$family via=mtl nonzero=$matched limit=180 full=y
    row run_defined device=$family stack=ompi5 nonzero=$matched limit=180 full=y
    row run_windows device=$family via=mtl full="$others"
    row run_window_habits device=$family via=mtl full="$others"
    row run_forks device=$family via=mtl nonzero=$matched full="$others"
    row run_hidden_ranks device=$family ranks=4 needs=drop_capabilities full="$others"
    row run_hidden_ranks device=$family ranks=4 needs=drop_capabilities via=mtl full=y
    row run_hidden_sleepers device=$family needs=drop_capabilities full="$others"
    row run_absent_senders device=$family label=stopped env=ABSENT_STOPPED=y full="$slow"
    row run_absent_senders device=$family ranks=80 limit=180 full=y
    row run_absent_senders device=$family ranks=80 limit=180 via=mtl full=y
    row run_huge device=$family full=y limit=300
    row run_huge device=$family via=mtl full=y limit=300
    row run_lammps device=$family ranks=4 nonzero=$matched full=y
    row run_netpipe device=$family nonzero=$matched full="$others"
    row run_mpi4py device=$family ranks=4 nonzero=$matched full="$others"
    # test/ucx-matrix runs this one on every UCX.
    row run_perftest stack=ompi5 perftest=tag_lat device=$family nonzero=$matched full=y
done

row run_funnel stack=ompi4 nonzero=unexpected
row run_funnel via=mtl nonzero=unexpected
for stack in ompi5 mpich mpich5; do
    row run_funnel stack=$stack nonzero=unexpected full=y
done

row run_allocated_windows stack=mpich5 ranks=4 nonzero=unexpected
row run_early_posts stack=mpich5 ranks=4 nonzero=am
row run_early_posts stack=mpich ranks=4 nonzero=am full=y

judge_left_to_ucx()
{
    (($(grep -ac 'running without Tagwire: the program is one-sided' "$log") == 2)) ||
        fail "the server and the client did not each say why they are not on Tagwire"
}

for perftest in ucp_{fadd,add,swap,cswap,get,put_bw,put_lat}; do
    counter=atomic slow=y
    [[ $perftest != ucp_get ]] || counter="get"
    [[ $perftest != ucp_put* ]] || counter="put"
    [[ $perftest != ucp_fadd ]] || slow=''
    for stack in ompi4 ompi5; do
        keys=(perftest="$perftest" stack="$stack")
        row run_perftest "${keys[@]}" device=soft-mlx5 nonzero=$counter full="$slow"
        for family in soft-mlx4 soft-hns; do
            row run_perftest "${keys[@]}" device=$family judge=judge_left_to_ucx full="$slow"
            # For a user who insists, these need calls that the program does not make.
            [[ $perftest != ucp_put_lat && $family/$counter != soft-hns/atomic ]] || continue
            row run_perftest "${keys[@]}" device=$family label=insisted env=UCX_TLS=tagwire \
                nonzero=$counter full=y
        done
    done
done

for stack in "${STACKS[@]}"; do
    row run_idle_threads stack="$stack"
done
row run_idle_threads via=mtl
row run_freeing_threads stack=ompi4
row run_freeing_threads stack=ompi5 full=y
row run_partitions stack=ompi5 ranks=1 limit=180 full=y
row run_example stack=ompi4 nonzero='nic_matched rndv_offloaded'
row run_example stack=ompi5 nonzero='nic_matched rndv_offloaded'
