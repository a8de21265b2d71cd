# SPDX-License-Identifier: BSD-3-Clause
# Who can read a rank's memory. `make check-yama` runs the yama/kernel rows under each of Yama's scopes.
# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with row.sh

# shellcheck disable=SC2016 # the wrappers expand it
readonly TWO_WRAPPERS=(sh -c '"$@"; exit' sh sh -c '"$@"; exit' sh)

# For needs=.
log_ptracer()
{
    cc -shared -fPIC -o ptracer.so "$test_dir/yama/log_ptracer.c" || fail "cannot compile"
    env+=" LD_PRELOAD=$PWD/ptracer.so"
}

parent_of()
{
    awk '/^PPid:/ { print $2 }' "/proc/$1/status"
}

# Each rank's last word to Yama names the process that started them all.
run_names_launcher()
{
    local pid named starter

    soak_start "${TWO_WRAPPERS[@]}"
    starter=$(parent_of "$(parent_of "$(parent_of "${pids[0]}")")")
    for pid in "${pids[@]}"; do
        named=$(sed -n "s/^ptracer: of=$pid is=//p" "$log" | tail -n 1)
        [[ $named == "$starter" ]] || fail "rank $pid admits '$named', not $starter"
    done
    soak_stop
}

run_names_nobody()
{
    run_limited "${launch[@]}" ucx_info -e -u t
    "$judge"
    ! grep -q '^ptracer: .* is=[0-9]' "$log" || fail "a process outside any job admits another"
}

# For needs=: sets $scope. A kernel without Yama behaves as scope 0 does.
find_scope()
{
    scope=$(cat /proc/sys/kernel/yama/ptrace_scope) || scope=0
    ((scope == 0 || EUID != 0)) || skip "Yama does not restrict root"
}

# The overlap case passes only if the sender writes into the receiver's memory.
run_kernel_admits_job()
{
    local verdict=allowed cases=(large)

    ((scope < 2)) || verdict=refused
    ((scope >= 2)) || [[ $holds == 0 ]] || cases+=(overlap)
    tagwire info | grep "cross-process reads: $verdict" || fail "tagwire info does not say $verdict"
    mpirun+=("${TWO_WRAPPERS[@]}")
    mpi_tests_run --list-size "${holds:-$DEFAULT_LIST_SIZE}" --threshold 0 "${cases[@]}"
    echo "reads $verdict, passed ${cases[*]}" >&3
}

# can_read PID: the kernel asks Yama about /proc/PID/mem as it does about process_vm_readv.
can_read()
{
    local start

    IFS=- read -r start _ <"/proc/$1/maps" || fail "rank $1 has gone"
    dd if="/proc/$1/mem" iflag=skip_bytes skip=$((16#$start)) bs=4 count=1 status=none | grep -aq ELF
}

run_kernel_bars_others()
{
    local pid readable=0

    soak_start "${TWO_WRAPPERS[@]}"
    for pid in "${pids[@]}"; do
        ! can_read "$pid" || ((++readable))
    done
    soak_stop
    echo "an outsider reads $readable of $ranks ranks" >&3
    ((readable == (scope == 0 ? ranks : 0)))
}

row run_names_launcher needs=log_ptracer
row run_names_launcher stack=mpich needs=log_ptracer
row run_names_launcher stack=ompi5 needs=log_ptracer full=y
row run_names_launcher via=mtl needs=log_ptracer full=y
row run_names_nobody ranks=1 needs=log_ptracer

for key in stack=ompi4 stack=mpich via=mtl; do
    row run_kernel_admits_job $key thresh=0 needs=find_scope full=y limit=300
    row run_kernel_bars_others $key needs=find_scope full=y limit=300
done
for device in soft-mlx4 soft-hns; do
    row run_kernel_admits_job device=$device thresh=0 holds=0 needs=find_scope full=y limit=300
    row run_kernel_bars_others device=$device needs=find_scope full=y limit=300
done
