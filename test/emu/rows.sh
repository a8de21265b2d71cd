# SPDX-License-Identifier: BSD-3-Clause
# Rows that run unmodified programs under `tagwire emulate`.
# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with row.sh

readonly EMULATED_COUNTERS='tagwire emulate: device=' EMULATE_MLX5='tagwire emulate mlx5 --strict --stats'
readonly PYVERBS_TESTS=/usr/share/doc/rdma-core/tests

# emulated_row FUNCTION [KEY=VALUE]...
emulated_row()
{
    row "$1" launcher=launch_plain wrap="$EMULATE_MLX5" "${@:2}"
}

# Every counter that $nonzero names must be above zero.
judge_emulated()
{
    local counter

    for counter in $nonzero; do
        counter_require "$EMULATED_COUNTERS" "$counter" 1
    done
}

run_devinfo()
{
    local line

    run_limited "${launch[@]}" ibv_devinfo -v
    for line in 'hca_id:\s+mlx5_0' 'PORT_ACTIVE \(4\)' 'max_num_tags:\s+127' 'GID\[  0\]'; do
        grep -qE "$line" "$log" || fail "'$line' is missing"
    done
}

is_listening()
{
    grep -qsE "$(printf ':%04X [0:]+ 0A ' "$1")" /proc/net/tcp /proc/net/tcp6
}

# $perftest is a pingpong or a perftest program with its options, joined by commas.
run_pair()
{
    local command port server

    IFS=, read -ra command <<<"$perftest"
    # Without this option, newer perftest asks every device an mlx5's question, and gives up.
    if [[ $wrap == *hns* ]] && grep -qa no_ddp "$(command -v "${command[0]}")"; then
        command+=(--no_ddp)
    fi
    port=$(perftest_port)
    start_limited "${launch[@]}" "${command[@]}" -p "$port"
    server=$!
    until is_listening "$port"; do
        kill -0 "$server" 2>/dev/null || fail "the server ended before it listened"
        sleep 0.02
    done
    run_limited "${launch[@]}" "${command[@]}" -p "$port" 127.0.0.1
    finish_limited "$server"
    ! grep -q 'invalid data' "$log" || fail "the data check failed"
    grep -qE ' iters in |#iterations' "$log" || fail "no result was printed"
    judge_emulated
}

# $perftest names rdma-core's own test modules, or all, and after a colon how many of their tests must pass.
# Those that skip give their cause, which the row repeats.
run_pyverbs()
{
    local modules=${perftest%:*} expected=${perftest#*:} count

    [[ -d $PYVERBS_TESTS ]] || skip "$PYVERBS_TESTS is not installed"
    cp -rL "$PYVERBS_TESTS" tests
    gunzip -r tests
    IFS=, read -ra modules <<<"${modules#all}"
    # Newer tests first ask the kernel for its RDMA links, and stop if it has no RDMA at all.
    printf '#!/bin/sh\necho []\n' >rdma
    chmod +x rdma
    echo 'import random; random.seed(1)' >sitecustomize.py # some draw flags, and skip for those
    PATH=.:$PATH PYTHONPATH=. run_limited "${launch[@]}" /usr/bin/python3 tests/run_tests.py -v \
        "${modules[@]/#/tests.test_}"
    count=$(grep -cE '(^| \.\.\. )ok$' "$log")
    ((count >= expected)) || fail "$count tests passed, not $expected"
    judge_emulated
    echo "$count passed$(sed -n "s/.*skipped '\(.*\)'/\1/p" "$log" | sort | uniq -c |
        sed -E 's/ *([0-9]+) /; \1 skipped: /' | tr -d '\n')" >&3
}

# The whole suite on a family. $label lists what the refusals must have named.
run_refusals()
{
    local name

    [[ $(pkg-config --modversion libibverbs) == *.44.* ]] || skip "this rdma-core is not release 44"
    TAGWIRE_EMU_VERBOSE=y run_pyverbs
    for name in ${label//,/ }; do
        grep -qE "tagwire emulate: .*${name//-/ }.* not modelled" "$log" ||
            fail "$name is not named"
    done
    ! grep -aqE 'command 0x.* is not modelled' "$log" || fail "a refusal gives only a number"
}

# UCX turns tag matching off without a word, so correct data proves nothing about it.
judge_emulated_ucx()
{
    counter_require "$EMULATED_COUNTERS" tag_add "${listed:-0}"
    counter_require "$EMULATED_COUNTERS" nic_matched "${listed:-0}"
    counter_require "$EMULATED_COUNTERS" rndv_offloaded "${rendezvous:-0}"
    counter_require "$EMULATED_COUNTERS" unexpected "${unexpected:-0}"
    nonzero='tag_add nic_matched doorbells' judge_emulated
}

# stock_ucx_row FUNCTION rc|dc [KEY=VALUE]...
# UCX 1.22 offloads a rendezvous only with the last setting, which 1.13 does not know.
stock_ucx_row()
{
    local settings="UCX_TLS=$2_x UCX_${2^^}_MLX5_TM_ENABLE=y"

    # UCX 1.18 rates its own rendezvous faster even so, for all but the blocking sends.
    [[ $1 != run_offload ]] || settings+=' UCX_PROTOS=^tag/rndv/offload_sw'
    row "$1" label="$2_mlx5" launcher=launch_stock wrap="$EMULATE_MLX5" judge=judge_emulated_ucx \
        limit=120 holds=127 omit='buffer-reuse cancel-race truncate truncate-synchronous' \
        env="$settings UCX_WARN_UNUSED_ENV_VARS=n UCX_RNDV_PERF_DIFF=0" "${@:3}"
}

stock_ucx_rows()
{
    stock_ucx_row run_semantics "$@"
    stock_ucx_row run_offload "$@"
}

# Why the case $perftest is left out.
run_ucx_aborts()
{
    local sign

    case $perftest in
    # UCX asks for write access to every buffer, and the kernel gives none to read-only pages.
    buffer-reuse) sign='REG_MR: .* are not all writable' ;;
    # A message that is too long for its entry ends in a length error, or as a rendezvous in a CQE
    # that asks software to go on. UCX aborts on both.
    *) sign='\(synd 0x1 |Unsupported packet arrived 11' ;;
    esac
    (TAGWIRE_EMU_VERBOSE=y mpi_tests_run "$perftest") 3>/dev/null &&
        fail "stock UCX passes $perftest: stop omitting it"
    grep -qE "$sign" "$log" || fail "it failed for another reason"
}

# Why cancel-race is left out. UCX does not read whether a removal succeeded, and so completes a
# receive twice when its message was first. Without the NIC's list the same program passes.
run_late_cancel()
{
    local program=$build/matrix/$stack/late-cancel

    compile "$mpicc" "$program" "$test_dir/emu/late_cancel.c"
    run_limited "${launch[@]}" env UCX_TM_THRESH=inf "${mpirun[@]}" "$program"
    (run_limited "${launch[@]}" "${mpirun[@]}" "$program") 3>/dev/null &&
        fail "stock UCX survives a late cancel: stop omitting cancel-race"
    grep -qE 'ucp_tag_offload_completed|tm.tag_addrs' "$log" || fail "it failed for another reason"
}
