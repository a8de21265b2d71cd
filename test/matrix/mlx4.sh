# SPDX-License-Identifier: BSD-3-Clause
# The mlx4 family: on the software NIC, and on the stock libmlx4 over an emulated ConnectX-3.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

faults=loss=1%,repeat=1%,reorder=1%,seed=$seed
harm='retransmits duplicates out_of_order'

# Whatever the wire does, a job's own frames are never dropped as bad, and no queue fails.
judge_mlx4()
{
    judge_tagwire
    (($(counter_sum "device=$device " 'malformed|foreign|refused|queue_resets') == 0)) ||
        fail "frames were dropped as bad, or a queue failed"
}

# mlx4_keys QUEUES clean|faulty [SETTING]...: sets $keys for a row on soft-mlx4.
mlx4_keys()
{
    local settings="UCX_TAGWIRE_RSS_QUEUES=$1 ${*:3}"

    keys=(device=soft-mlx4 label="queues=$1/$2" holds=0 judge=judge_mlx4 limit=120)
    [[ $2 == clean ]] || keys+=(nonzero="$harm") settings+=" UCX_TAGWIRE_WIRE_FAULTS=$faults"
    keys+=(env="$settings")
}

# STACK/QUEUES/WIRE, and y for those that only --full runs.
for choice in ompi4/1/clean ompi4/4/faulty mpich/8/faulty ompi5/8/clean \
    mpich/4/clean/y ompi4/8/clean/y ompi5/1/faulty/y; do
    IFS=/ read -r stack queues wire full <<<"$choice"
    mlx4_keys "$queues" "$wire"
    mpi_rows stack="$stack" ranks=$((queues == 4 ? 4 : 2)) "${keys[@]}" full="$full"
done

for choice in 4/faulty 1/clean/y 4/clean/y 8/clean/y; do
    IFS=/ read -r queues wire full <<<"$choice"
    mlx4_keys "$queues" "$wire"
    row run_hpcc stack=ompi4 ranks=4 "${keys[@]}" full="$full"
done

mlx4_keys 4 faulty UCX_TAGWIRE_MTU=1500
row run_semantics stack=ompi4 via=mtl "${keys[@]}" label=mtu=1500 full=y

mlx4_keys 4 clean UCX_TAGWIRE_STORES=uncached
row run_semantics stack=ompi4 "${keys[@]}" label=uncached full=y

keys=(device=mlx4_0:1 holds=0 judge=judge_mlx4 limit=120)
mpi_rows stack=ompi4 "${keys[@]}" wrap='tagwire emulate mlx4 --strict'
# Open MPI 5's btl/uct would try a UD QP, which mlx4_0 refuses.
keys+=('env=OMPI_MCA_btl=^ofi,uct')
mpi_rows stack=ompi5 "${keys[@]}" wrap="tagwire emulate mlx4 --faults $faults" label=faulty \
    nonzero="$harm" full=y

# Fifteen flows hash to fewer than three of eight queues in one run of 38 million.
run_spread()
{
    local used

    mpi_tests_run many-to-one
    used=$(grep -aoP ' rss_queues_used=\K\d+' "$log" | sort -n | tail -n 1)
    echo "$used of 8 queues used" >&3
    ((used >= 3)) || fail "the flows did not spread"
}

mlx4_keys 8 clean
row run_spread stack=ompi4 ranks=16 "${keys[@]}"

run_computes()
{
    compile "$mpicc" "$build/matrix/$stack/computes" "$test_dir/mlx4/computes.c"
    run_limited "${launch[@]}" "${mpirun[@]}" "$build/matrix/$stack/computes" 3200
    grep -aqx 'wrong numbers: 0' "$log" || fail "the receiver did not report"
    "$judge"
}

mlx4_keys 4 faulty UCX_TAGWIRE_TIMEOUT=1s
row run_computes stack=ompi4 "${keys[@]}"
