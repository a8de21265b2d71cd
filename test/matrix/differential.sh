# SPDX-License-Identifier: BSD-3-Clause
# Random MPI programs give the same results under plain mpirun and under Tagwire.
# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with row.sh

readonly SHORT_STEPS=24 LONG_STEPS=96

# Sets $omit to what plain mpirun cannot do on this stack. docs/internals/testing.md has the details.
differential_omit()
{
    local cause

    case $mpi_release in
    ompi4) omit='allocated-compare derived-fetch' cause="osc rdma crashes, or fetches garbage" ;;
    ompi5) omit=contention cause="osc rdma gives results that vary from run to run" ;;
    mpich) omit='inter-ibcast spawn' cause="MPICH 4.0 aborts, and cannot spawn on UCX" ;;
    mpich5) omit='inter-ibcast spawned-any-source' cause="MPICH 5 gives garbage, and hangs" ;;
    esac
    echo "left out: $omit, because $cause"
}

# differential_run DIRECTORY [LAUNCH WORD]...: leaves the digests of all ranks in DIRECTORY/all.
differential_run()
{
    mkdir -p "$1"
    # shellcheck disable=SC2086 # several words
    OMPI_MCA_btl_tcp_if_include=lo run_limited "${@:2}" "${mpirun[@]}" "$program" "$1" \
        "$program_seed" 0 $((steps - 1)) $omit
    sort -V "$1"/rank-* >"$1/all"
    (($(grep -c ': [0-9a-f]*$' "$1/all") >= steps * ranks)) || fail "digests are missing in $1"
}

# differential_compare SEED STEPS. All rows of a stack share the plain run.
differential_compare()
{
    local program=$build/matrix/$stack/differential program_seed=$1 steps=$2 difference
    local plain=$program-plain/ranks=$ranks,seed=$1,steps=$2

    compile "$mpicc" "$program" "$test_dir"/differential/*.[ch] "$test_dir"/mpi/job.[ch]
    differential_omit
    excuse_double_release
    [[ $plain/all -nt $program ]] || UCX_NET_DEVICES=lo differential_run "$plain"
    differential_run "seed=$1" "${launch[@]}"
    difference=$(diff "$plain/all" "seed=$1/all" | tee -a "$log" | grep -m 1 '^>')
    [[ ! $difference ]] || fail "not plain mpirun's result: seed $1, ${difference#> }"
}

run_short()
{
    differential_compare "$seed" $SHORT_STEPS
    "$judge"
}

run_long()
{
    local offset

    for offset in 1 2 3; do
        differential_compare $((seed + offset)) $LONG_STEPS
    done
    "$judge"
}

# The control: with one bit wrong in one message, the comparison must name a step of messages.
run_flipped_bit()
{
    local library=$build/matrix/$stack/flipped-bit.so objection

    cflags=(-shared -fPIC)
    compile "$mpicc" "$library" "$test_dir/differential/control/flipped_bit.c"
    cflags=()
    launch=(env "LD_PRELOAD=$library" "${launch[@]}")
    objection=$(run_short 3>&1 >>"$log") && fail "the comparison passed with a wrong bit"
    [[ $objection == "not plain mpirun's result: "*" messages on "* ]] || fail "$objection"
    echo "as it should, $objection" >&3
}

# Without --full: soft-mlx5 on each route, and each other family through UCX and through the MTL.
pairwise='
    ompi4/ucx/soft-mlx5 ompi4/mtl/soft-mlx5 ompi5/ucx/soft-mlx5 mpich/ucx/soft-mlx5
    ompi5/ucx/soft-mlx4 ompi4/mtl/soft-mlx4 mpich/ucx/soft-hns  ompi4/mtl/soft-hns
    mpich5/ucx/soft-mlx5
'
for route in ompi4/ucx ompi4/mtl ompi5/ucx mpich/ucx mpich5/ucx; do
    for family in soft-mlx5 soft-mlx4 soft-hns; do
        matched=host_matched others=y
        [[ $family != soft-mlx5 ]] || matched=nic_matched
        [[ $pairwise != *" $route/$family"[[:space:]]* ]] || others=''
        keys=(stack="${route%/*}" via="${route#*/}" device="$family" nonzero="$matched unexpected")
        row run_short "${keys[@]}" ranks=3 full="$others"
        row run_long "${keys[@]}" ranks=2 thresh=0 full=y limit=120
        row run_long "${keys[@]}" ranks=5 full=y limit=300
    done
done
row run_flipped_bit stack=ompi4 ranks=3
