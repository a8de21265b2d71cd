# SPDX-License-Identifier: BSD-3-Clause
# The Open MPI component, on every family.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

# mtl_cases_run CASE...: runs those that the row does not omit.
mtl_cases_run()
{
    local name cases=()

    for name; do
        [[ " $omit " == *" $name "* ]] || cases+=("$name")
    done
    mtl_tests_run "${cases[@]}"
}

run_mtl_cases()
{
    # Open MPI 5 has no such component.
    [[ $("${mpirun[0]}" --version) != *") 4."* ]] || export OMPI_MCA_osc=pt2pt
    export OMPI_MCA_btl_tcp_if_include=lo
    mtl_cases_run patterns persistent displaced-type communicators neighbours failed-wait window \
        tag-limit
}

run_gaps()
{
    mtl_cases_run gaps-{order,calls,shapes,memory,absent-sender,absent-buffered}
}

run_spawn()
{
    OMPI_MCA_btl_tcp_if_include=lo mtl_tests_run spawn
}

run_communicator_limit()
{
    mtl_tests_run communicator-limit
}

# Instruction counts are steady where the clock is not. test/mtl/depth.c sets the order of the dumps.
run_depth()
{
    local name dump=0 shallow deep matches=65536

    command -v valgrind || skip "valgrind is not installed"
    mpirun+=(valgrind --quiet --tool=callgrind --toggle-collect=depth_measure
        --dump-after=depth_measure "--callgrind-out-file=count.%q{OMPI_COMM_WORLD_RANK}")
    mtl_tests_run depth
    for name in {posted,unexpected}-{exact,wildcard}; do
        ((dump += 2))
        shallow=$(($(sed -n 's/^totals: //p' count.0.$((dump - 1))) / matches))
        deep=$(($(sed -n 's/^totals: //p' count.0.$dump) / matches))
        echo "$name: $shallow instructions a message at depth 16, $deep at 65536"
        ((shallow > 0 && deep * 2 <= shallow * 3)) || fail "$name grows from $shallow to $deep"
    done
}

mpi_rows via=mtl ranks=2
mpi_rows via=mtl ranks=8 list=127
mpi_rows via=mtl ranks=4 list=0 omit=large full=y # whose rendezvous need the list
mpi_rows via=mtl ranks=2 list=1 full=y
mpi_rows via=mtl ranks=4 label=no-cross-memory env=UCX_TAGWIRE_CROSS_MEMORY=n overlap=n full=y
row run_semantics via=mtl ranks=4 label=through-cm env=OMPI_MCA_mtl_tagwire_direct=0
row run_semantics via=mtl ranks=4 label=narrow-window \
    env='UCX_TAGWIRE_NUM_DCI=1 UCX_TAGWIRE_WINDOW=1'
row run_mtl_cases via=mtl ranks=4
row run_mtl_cases via=mtl ranks=4 label=through-cm env=OMPI_MCA_mtl_tagwire_direct=0
row run_gaps via=mtl
row run_gaps via=mtl ranks=4 label=through-cm env=OMPI_MCA_mtl_tagwire_direct=0 full=y
row run_gaps via=mtl label=no-eager env=OMPI_MCA_mtl_tagwire_eager_limit=0 full=y
row run_gaps via=mtl label=no-cross-memory env=UCX_TAGWIRE_CROSS_MEMORY=n \
    omit=gaps-absent-buffered full=y
row run_spawn via=mtl
row run_communicator_limit via=mtl full=y
row run_threads via=mtl
row run_depth via=mtl full=y limit=180
row run_hpcc via=mtl ranks=4 nonzero='nic_matched rndv_offloaded'

# Without a list the host matches everything, and no rendezvous runs ahead of the receiver.
for family in soft-mlx4 soft-hns; do
    row run_semantics via=mtl ranks=4 device=$family
    row run_offload via=mtl ranks=2 device=$family holds=0 omit=large full=y
    row run_gaps via=mtl device=$family omit=gaps-absent-buffered full=y
    row run_spawn via=mtl device=$family full=y
    row run_threads via=mtl device=$family full=y
    row run_hpcc via=mtl ranks=4 device=$family nonzero=host_matched full=y
done

# The path of a real NIC, where every buffer needs a key of its own.
mpi_rows via=mtl device=mlx5_0:1 wrap='tagwire emulate mlx5' holds=127 overlap=n full=y limit=120
row run_gaps via=mtl device=mlx5_0:1 wrap='tagwire emulate mlx5' omit=gaps-absent-buffered full=y
