# SPDX-License-Identifier: BSD-3-Clause
# The front under MPI: alone over UCX's transports, and with every queue counted as deep.
# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with row.sh

judge_front()
{
    local counter

    for counter in receives $nonzero; do
        counter_require 'tagwire: device=' "$counter" 1
    done
    [[ $device != none ]] || ! grep -aq 'tagwire: device=soft' "$log" || fail "a device was opened"
}

# With --stats the front follows every receive. Without, it samples them, as it does for users.
launch_sampling()
{
    launch_plain
    launch+=(tagwire run --device "$device")
}

# For needs=: Tagwire as it was built for the UCX of the other stacks.
use_other_build()
{
    local other=$debian_build

    [[ $build != "$debian_build" ]] || other=$conda_build
    [[ $other ]] || skip "this needs both --debian and --conda"
    PATH=$other:$PATH
}

# MPICH 5 gives UCX no traffic within a host unless it is told to.
none='UCX_NET_DEVICES=lo MPIR_CVAR_NOLOCAL=1'
for stack in "${STACKS[@]}"; do
    full=y
    [[ $stack != ompi4 && $stack != mpich5 ]] || full=
    row run_semantics stack="$stack" device=none label=other-build needs=use_other_build \
        env="$none UCX_TAGWIRE_FRONT_DEPTH=4" judge=judge_front nonzero=held full=$full
    [[ $full ]] && full= || full=y
    row run_semantics stack="$stack" label=deep ranks=4 env=UCX_TAGWIRE_FRONT_DEPTH=0 \
        judge=judge_front nonzero=held full=$full
    row run_semantics stack="$stack" label=sampled env=UCX_TAGWIRE_FRONT_DEPTH=24 \
        launcher=launch_sampling judge=true full=y
done

# With its default depth, the front leaves shallow queues to the NIC.
row run_offload stack=mpich label=shallow omit=overflow
row run_offload stack=ompi5 label=shallow omit=overflow full=y

# The benchmark's default columns include --device none, where MPICH 5 keeps its shared memory.
run_bench()
{
    UCX_NET_DEVICES=lo run_limited tagwire bench --mpirun "${mpirun[0]}" --rounds 1 latency:8
    grep -q ' tagwire-none ' "$log" || fail "no figure for --device none"
}
row run_bench stack=mpich5 launcher=launch_plain full=y
