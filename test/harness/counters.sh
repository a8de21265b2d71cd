# SPDX-License-Identifier: BSD-3-Clause
# Assertions on the counters in a row's log.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

# counter_sum PREFIX NAME: the sum of NAME=N over the log's lines that hold PREFIX.
# 'A|B' as NAME adds two counters.
counter_sum()
{
    grep -aF -- "$1" "$log" | grep -oE " ($2)=[0-9]+" | awk -F= '{ n += $2 } END { print n + 0 }'
}

# counter_require PREFIX NAME EVENTS: the counter must cover 95% of EVENTS.
counter_require()
{
    local value

    value=$(counter_sum "$1" "$2")
    echo "$2=$value for $3 events"
    ((value * 100 >= $3 * 95)) || fail "too few: $2=$value is below 95% of $3"
}

# A judge decides from the log whether the job used the transport as it should. The program has
# caused $listed, $overflowed, $rendezvous and $unexpected events (test/mpi/job.h).
judge_tagwire()
{
    local prefix="tagwire: device=$device " lines counter gets

    lines=$(grep -acF "$prefix" "$log")
    ((lines >= ranks)) || fail "$lines of $ranks processes ran on $device"
    counter_require "$prefix" nic_matched "${listed:-0}"
    # A receive that overflowed moves into the list if a slot comes free before its message.
    counter_require "$prefix" 'nic_matched|host_matched' $((${listed:-0} + ${overflowed:-0}))
    if ((${listed:-0} > 0)); then
        counter_require "$prefix" rndv_offloaded "$rendezvous"
    elif ((${rendezvous:-0} > 0)); then
        # With no list the transport fetches the data. A get is UCP doing so, as in the warm-up.
        gets=$(counter_sum "$prefix" get)
        ((gets <= ranks + rendezvous / 20)) || fail "too many: get=$gets"
    fi
    counter_require "$prefix" unexpected "${unexpected:-0}"
    for counter in $nonzero; do
        counter_require "$prefix" "$counter" 1
    done
}
