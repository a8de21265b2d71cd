# SPDX-License-Identifier: BSD-3-Clause
# The threaded tests under ThreadSanitizer. `make check-threads` makes the build that they need.
# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with row.sh

# For needs=. UCX's and Open MPI's hooks on mmap would replace the sanitizer's.
sanitize_threads()
{
    cflags=(-fsanitize=thread)
    export UCX_MEM_EVENTS=n OMPI_MCA_memory=^patcher TSAN_OPTIONS=halt_on_error=1
    export PMIX_MCA_gds=hash # PMIx 5 would share its data at an address that the sanitizer forbids
    [[ $stack == mpich ]] || TSAN_OPTIONS+=" suppressions=$test_dir/faults/open-mpi.supp"
}

run_ucp()
{
    TSAN_OPTIONS=halt_on_error=1 run_limited "$build/test/faults/threads"
}

grep -qs '^SANITIZER_CFLAGS.*thread' "$debian_build/Makefile" || return 0

row run_ucp needs=sanitize_threads limit=180
for device in soft-mlx5 soft-mlx4 soft-hns; do
    for key in stack=ompi4 stack=mpich via=mtl; do
        case $device/$key in
        soft-mlx5/stack=ompi4 | soft-mlx5/via=mtl | soft-mlx4/stack=mpich | soft-hns/via=mtl) full= ;;
        *) full=y ;;
        esac
        row run_threads $key device=$device thresh=0 needs=sanitize_threads limit=180 full=$full
    done
done
