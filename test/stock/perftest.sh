# SPDX-License-Identifier: BSD-3-Clause
# UCX's own ucx_perftest, between a server and a client on loopback.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

readonly PERFTEST_ITERATIONS=2000

# A port below the ephemeral range that no socket uses.
perftest_port()
{
    local port

    for port in $(shuf -i 20000-29999 -n 100); do
        grep -aqs "$(printf ':%04X ' "$port")" /proc/net/tcp /proc/net/tcp6 || break
    done
    echo "$port"
}

# The client starts only once our own server holds the port.
perftest_await_server()
{
    until grep -aq 'Waiting for connection' "$log"; do
        kill -0 "$1" 2>/dev/null || fail "the server ended before it listened"
        sleep 0.02
    done
}

run_perftest()
{
    local command=(stdbuf -oL ucx_perftest -t "$perftest" -n "$PERFTEST_ITERATIONS" -w 100 -f)
    local server

    # Where it is built with MPI, it takes itself for a rank unless its input is a terminal.
    # shellcheck disable=SC2016 # the inner shell expands it
    launch=(sh -c 'exec "$@" </dev/ptmx' sh "${launch[@]}")
    command+=(-p "$(perftest_port)")
    case $perftest in
    tag_*) command+=(-s 4096) ;; # large enough for UCP to offload the receives
    ucp_*) command+=(-o -s 8) ;; # the server makes no call until the last request has landed
    *) command+=(-x tagwire -d "$device") ;;
    esac
    start_limited "${launch[@]}" "${command[@]}"
    server=$!
    perftest_await_server "$server"
    run_limited "${launch[@]}" "${command[@]}" 127.0.0.1
    finish_limited "$server"
    grep -aqE "^(Final:)? +$PERFTEST_ITERATIONS " "$log" || fail "no result was printed"
    "$judge"
}
