# SPDX-License-Identifier: BSD-3-Clause
# Jobs that reach beyond Tagwire: other jobs, and other hosts.
# shellcheck shell=bash disable=SC2154 # variables are shared with row.sh

# For needs=: the job may use the hosts `one` and `two`, and starts on `one`.
use_two_hosts()
{
    local hosts=$test_dir/harness/fake-hosts

    "$hosts" true || skip "cannot make a network namespace"
    wrap="$hosts $wrap"
    case $mpi_release in
    ompi4) mpirun+=(--mca plm_rsh_agent "$hosts --agent" --host "one:2,two:2") ;;
    ompi5) mpirun+=(--prtemca plm_ssh_agent "$hosts --agent" --host "one:2,two:2") ;;
    *)
        printf '#!/bin/sh\nexec %s --agent "$@"\n' "$hosts" >agent
        chmod +x agent
        mpirun=("${mpirun[0]}" -launcher rsh -launcher-exec "$PWD/agent" -iface eth0
            -hosts "one:$(((ranks + 1) / 2)),two:$(((ranks + 1) / 2))" "${mpirun[@]:1}")
        ;;
    esac
}

# other_jobs_run [HOST]
other_jobs_run()
{
    excuse_double_release
    judge=true program_run '^passed: parent' "$test_dir/stub/other_jobs.c" -- "$@"
    grep -aq "^passed: child on ${1:-}" "$log" || fail "the child did not reach its end there"
}

run_spawn()
{
    other_jobs_run
    counter_require "tagwire: device=$device " 'nic_matched|host_matched|unexpected' 44
}

run_spawn_elsewhere()
{
    if [[ $mpi_release == ompi5 ]]; then
        cc -shared -fPIC -o safe.so "$test_dir/stub/safe_daemon.c" || fail "cannot compile"
        launch=(env "LD_PRELOAD=$PWD/safe.so" "${launch[@]}")
        mpirun+=(--prtemca prte_launch_agent "env LD_PRELOAD=$PWD/safe.so prted")
    fi
    other_jobs_run two
}

run_merged_spawn()
{
    excuse_double_release
    judge=true program_run '^passed: 4 ranks' "$test_dir/stub/merged_jobs.c" -- spawn
}

# Only the first ranks are wrapped, so their children have no stub.
run_merged_spawn_of_strangers()
{
    excuse_double_release
    mpirun+=(tagwire run)
    judge=true program_run '^passed: 4 ranks' "$test_dir/stub/merged_jobs.c" -- spawn-strangers
}

# The other job has no stub, and so joins no collective call that the stub might add.
run_merged_stranger()
{
    local program=$build/matrix/$stack/merged_jobs stranger

    excuse_double_release
    compile "$mpicc" "$program" "$test_dir/stub/merged_jobs.c"
    start_limited env UCX_NET_DEVICES=lo "${mpirun[@]}" "$program" connect port
    stranger=$!
    judge=true program_run '^passed: 4 ranks' "$test_dir/stub/merged_jobs.c" -- accept port
    finish_limited $stranger
}

run_locality()
{
    program_run '^passed: ' "$test_dir/stub/locality.c"
}

run_session()
{
    program_run '^sessions: passed' "$test_dir/cli/sessions.c" -- session
}

# Each rank gets a host name of its own, so the software NIC cannot join them.
run_other_nic()
{
    launch=(unshare --map-root-user "${launch[@]}")
    # shellcheck disable=SC2016 # the rank's shell expands it
    mpirun+=(unshare --uts sh -c 'hostname "host$OMPI_COMM_WORLD_RANK"; exec "$0"')
    judge=true program_run '^ring: 2 ranks passed' "$test_dir/../contrib/examples/ring.c"
    (($(grep -acE ' tag\([dr]c_mlx5/' "$log") == 2)) || fail "UCX did not choose its own NIC"
}

# MPICH 4.0 cannot spawn over UCX. In MPICH 5, a port's name has room for one network device.
for stack in ompi4 ompi5 mpich5; do
    row run_spawn stack=$stack ranks=1 env=UCX_NET_DEVICES=lo
    row run_spawn_elsewhere stack=$stack ranks=1 env=UCX_NET_DEVICES=eth0 needs=use_two_hosts
done
row run_spawn stack=ompi5 ranks=1 device=soft-mlx4 full=y
row run_spawn stack=ompi5 ranks=1 device=soft-hns full=y
row run_merged_spawn stack=mpich5 env=UCX_NET_DEVICES=lo
row run_merged_spawn_of_strangers stack=mpich5 env=UCX_NET_DEVICES=lo launcher=launch_plain
row run_merged_stranger stack=mpich5 env=UCX_NET_DEVICES=lo
row run_other_nic stack=ompi4 wrap='tagwire emulate mlx5' env=UCX_LOG_LEVEL=info
row run_other_nic stack=ompi5 wrap='tagwire emulate mlx5' env=UCX_LOG_LEVEL=info full=y

# A program that never calls MPI_Init must still get its windows in shared memory.
row run_session stack=mpich5 ranks=3 nonzero=unexpected

# Tagwire answers for the hosts under MPICH 5, whose own shared memory it has switched off.
row run_locality stack=mpich5 ranks=4 nonzero=unexpected
row run_locality stack=mpich5 ranks=6 nonzero=unexpected label=two-hosts needs=use_two_hosts
row run_locality stack=ompi5 ranks=4 nonzero=unexpected full=y

# For needs=: two emulated hosts of two ranks, with each rank's partner on the other host.
use_emulated_hosts()
{
    wrap="tagwire emulate ${device%_*} $wrap"
    env+=" OMPI_MCA_btl=^uct,ofi,openib" # these cannot use every family
    # shellcheck disable=SC2034 # run_offload reads it
    has_neighbours=y
    use_two_hosts
    case $stack in
    ompi*) mpirun+=(--map-by node) ;;
    *) mpirun=("${mpirun[@]/one:2,two:2/one,two}") ;;
    esac
    mpirun+=("$test_dir/emu/on-host" "${device%_*}")
}

# The cases send many MiB. Only the launcher and the making of connections may use the cable.
judge_hosts()
{
    # One of the flood's three senders is the receiver's neighbour.
    local bytes addresses unexpected=$((${unexpected:-0} * 2 / 3))

    judge_tagwire
    (($(grep -ac '^on-host: one ' "$log") == 2 && $(grep -ac '^on-host: two ' "$log") == 2)) ||
        fail "the hosts did not have two ranks each"
    bytes=$(counter_sum on-host: cable_bytes)
    ((bytes > 0 && bytes < 256 << 10)) || fail "the ranks saw $bytes bytes on the cable"
    addresses=$(awk '/^on-host: / { print $3 }' "$log" | sort -u | wc -l)
    ((addresses == 2)) || fail "two hosts have $addresses port addresses"
}

# conda-forge's Open MPI 5 lacks the headers for an MTL. On Debian 13, ompi4/mtl is Open MPI 5's.
for device in mlx5_0:1 mlx4_0:1 hns_0:1; do
    for route in ompi4/ucx mpich/ucx ompi5/ucx ompi4/mtl; do
        full=y holds=0
        [[ $device != mlx5_* ]] || holds=127
        [[ $device/$route != mlx5_0:1/mpich/ucx ]] || full=
        row run_offload label=hosts device=$device stack=${route%/*} via=${route#*/} ranks=4 \
            holds=$holds needs=use_emulated_hosts judge=judge_hosts limit=180 full=$full
    done
done
row run_semantics label=hosts device=mlx5_0:1 ranks=4 needs=use_emulated_hosts judge=judge_hosts \
    limit=180 full=y

# neighbours_run MODE
neighbours_run()
{
    judge=true program_run "^passed: $1" "$test_dir"/{stub/neighbours.c,mpi/{buffer,job}.[ch]} \
        -- "$1"
}

# The program sends 2,400 messages, a fifth of them large. MPI itself sends a few between the hosts.
run_neighbours_local()
{
    local on_nic='tagwire: device=(mlx5|mlx4|hns)_0:1 ' count

    neighbours_run local
    (($(grep -acE "$on_nic" "$log") == ranks)) || fail "not all ranks have opened the NIC"
    count=$(counter_sum _0:1 'nic_matched|host_matched|unexpected|am|put|get')
    ((count < 120)) || fail "the NIC carried $count operations"
    echo "the NIC carried $count operations" >&3
    [[ $via != mtl ]] || counter_require 'tagwire: device=soft-mlx5 ' 'nic_matched|unexpected' 2400
    # Of two ranks that exchange messages, at least one posts in time.
    counter_require 'tagwire: device=' any_source 600
    grep -aq '^tagwire summary: 4 processes on [a-z45]*_0:1' "$log" || fail "the summary is wrong"
}

run_neighbours_order()
{
    neighbours_run order
    judge_hosts
}

for route in ompi4/ucx mpich/ucx ompi5/ucx mpich5/ucx ompi4/mtl; do
    keys=("stack=${route%/*}" "via=${route#*/}" ranks=4 needs=use_emulated_hosts limit=180)
    [[ $route == ompi4/* ]] || keys+=(full=y)
    row run_neighbours_order device=mlx5_0:1 "${keys[@]}" nonzero='nic_matched unexpected'
    row run_neighbours_local device=mlx5_0:1 "${keys[@]}" full=y
done
row run_neighbours_order device=hns_0:1 "${keys[@]}" nonzero=host_matched full=y
row run_neighbours_order device=mlx4_0:1 "${keys[@]}" nonzero=host_matched full=y

# Only ranks 2 and 3 talk, so the MTL's software NICs stay idle.
run_neighbours_apart()
{
    local program=$build/matrix/$stack/habits

    compile "$mpicc" "$program" "$test_dir/cli/habits.c"
    run_limited "${launch[@]}" "${mpirun[@]}" "$program" small
    counter_require _0:1 'nic_matched|host_matched|unexpected' 200
    ! grep -aq 'a host of this job' "$log" || fail "a false alarm"
}
row run_neighbours_apart device=mlx5_0:1 "${keys[@]}" full=y

# On one host, only a job that names the NIC runs on it.
for via in ucx mtl; do
    row run_neighbours_local device=auto via=$via ranks=4 wrap='tagwire emulate mlx5' \
        env=OMPI_MCA_btl=^uct,ofi,openib full=y
done

# For needs=: each rank is told what `srun --mpi=pmi2` would tell it, and not what Hydra does.
pass_for_srun()
{
    # shellcheck disable=SC2016 # the rank's shell expands them
    mpirun+=(sh -c 'export SLURM_LOCALID=$MPI_LOCALRANKID SLURM_STEP_TASKS_PER_NODE=$MPI_LOCALNRANKS
        unset MPI_LOCALRANKID MPI_LOCALNRANKS; exec "$@"' sh)
}

row run_offload stack=mpich device=mlx5_0:1 label=pmi2 holds=127 needs=pass_for_srun limit=120 \
    wrap='tagwire emulate mlx5 --strict' full=y

# The front holds receives whichever transport brings their messages. Its judge is in front.sh.
row run_semantics stack=ompi4 ranks=4 device=none label=two-hosts needs=use_two_hosts \
    env=UCX_TAGWIRE_FRONT_DEPTH=4 judge=judge_front nonzero=held limit=180 full=y

# For needs=: two emulated hosts on RoCE, of which the second has the fault $label, or both do.
# `tagwire run` sees no NIC, as on a login host.
use_faulty_host()
{
    local outer=$wrap fault host=two

    case $label in
    list) fault=TAGWIRE_EMU_WITH=broken-list ;;
    absent) fault=TAGWIRE_EMU_WITHOUT=dc ;;
    no-helper) # 127 is the dynamic linker's status for a missing library
        # shellcheck disable=SC2016 # the script expands it
        printf '%s\n' '#!/bin/sh' '[ "$2" != --traffic ] || exit 127' >broken && chmod +x broken
        fault=TAGWIRE_COMMAND=$PWD/broken
        ;;
    *) fault='TAGWIRE_EMU_WITH=lossless-class UCX_TAGWIRE_TRAFFIC_CLASS=0' ;;
    esac
    [[ $label != everywhere ]] || host='*'
    device=mlx5_0:1 use_emulated_hosts
    wrap="$test_dir/harness/fake-hosts $outer"
    [[ $label != srun-from-nic ]] || wrap="tagwire emulate mlx5 $wrap"
    [[ $label != srun* ]] || mpirun+=(env -u OMPI_COMM_WORLD_RANK) # which only mpirun sets
    env+=" TAGWIRE_EMU_LINK=roce"
    # MPICH 4.0 often hangs at its end if tcp has carried traffic.
    [[ $label != ports && $stack != mpich ]] || env+=" UCX_NET_DEVICES=mlx5_0:1"
    mpirun+=(sh -c "case \$(hostname) in $host) export $fault; esac; exec \"\$@\"" sh)
}

# Each host that fails says so once, and the others stay on their NICs.
run_first_contact()
{
    local on_nic=2 lines=1 result="UCX's own transports will reach that host"

    case $label in
    list) on_nic=4 result='the host will do all matching' ;;
    absent | no-helper) lines=0 ;;
    everywhere) on_nic=0 lines=2 ;;
    esac
    neighbours_run order
    (($(grep -ac 'fails a test' "$log") == lines && $(grep -acF "so $result;" "$log") == lines)) ||
        fail "not $lines lines say that $result"
    (($(grep -acE '^tagwire: device=mlx5_0:1 ' "$log") == on_nic)) ||
        fail "not $on_nic ranks are on the NIC"
    [[ $label != list ]] || counter_require 'tagwire: device=mlx5_0:1 ' nic_matched 1
}

for route in ompi4/ucx/{list,traffic,ports,everywhere,no-helper} \
    ompi4/mtl/{list,traffic,srun} mpich/ucx/traffic ompi5/ucx/{absent,ports} mpich5/ucx/traffic; do
    IFS=/ read -r stack via label <<<"$route"
    row run_first_contact label="$label" device=auto stack="$stack" via="$via" ranks=4 \
        needs=use_faulty_host limit=180 full=y
done

# require_cause TEXT [WORD]...: with those words before the program, the job stops and says TEXT.
require_cause()
{
    local program=$build/matrix/$stack/ring

    compile "$mpicc" "$program" "$test_dir/../contrib/examples/ring.c"
    start_limited "${launch[@]}" "${mpirun[@]}" "${@:2}" "$program"
    wait $!
    case $? in 0 | 124) fail "the job did not stop by itself" ;; esac
    grep -aqF "$1" "$log" || fail "the cause is not named"
}

# As in `srun tagwire run`, no command speaks for the job.
run_named_contact()
{
    require_cause 'on two, mlx5_0:1 fails a test of matched' tagwire run --device mlx5_0:1
}

run_no_agreement()
{
    require_cause 'on two: this host has no NIC that works'
}

keys=(ranks=4 needs=use_faulty_host limit=120 full=y)
row run_named_contact label=list launcher=launch_plain "${keys[@]}"
row run_no_agreement label=srun-from-nic device=auto via=mtl "${keys[@]}"

# Rank 1 is alone on its host, and must take the same view of the hosts as the others.
row run_locality stack=mpich5 ranks=3 device=mlx5_0:1 label=uneven needs=use_emulated_hosts \
    env=KEEPS_SHARED_MEMORY=y \
    limit=120 full=y
