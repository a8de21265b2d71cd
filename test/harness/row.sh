# SPDX-License-Identifier: BSD-3-Clause
# One row of the matrix: its name, whether it runs, its log, its time limit and its verdict.
# shellcheck shell=bash disable=SC2154 # run-matrix sets the options, and each row its keys

readonly SKIP_STATUS=77
passed=0 failed=0 skipped=0

# row FUNCTION [KEY=VALUE]...
# Calls FUNCTION in a subshell, in an empty directory, with the keys as variables and its output
# going to $log. It ends the row early with `fail CAUSE` or `skip CAUSE`. See docs/internals/testing.md.
# shellcheck disable=SC2034 # the row's function reads them
row()
{
    local body=$1 name=$topic/${1#run_} key
    local stack=ompi4 ranks=2 device=soft-mlx5 via=ucx thresh='' list='' env='' wrap='' label=''
    local launcher=launch_tagwire judge=judge_tagwire holds='' overlap='' omit='' nonzero=''
    local perftest='' needs='' full='' limit=60
    shift
    for key; do
        [[ $key == *=* && -v ${key%%=*} ]] || refuse "$topic.sh: unknown row key '$key'"
        local "$key"
        case $key in
        stack=* | label=* | perftest=*) name+=/${key#*=} ;;
        ranks=* | device=* | via=* | thresh=?* | list=?*) name+=/$key ;;
        esac
    done
    [[ ($run_full || ! $full) && $name =~ $only ]] || return 0
    if [[ $list_only ]]; then
        echo "$name"
    else
        row_run
    fi
}

row_run()
{
    local start=${EPOCHREALTIME/[.,]/} status=0 cause tenths
    local directory=${debian_build:-$conda_build}/matrix/${name//\//_}
    local log=$directory/log

    rm -rf "$directory"
    mkdir -p "$directory"
    # shellcheck disable=SC2094 # the row reads back what it has logged
    cause=$(cd "$directory" && row_body 3>&1 >>"$log" 2>&1 </dev/null) || status=$?
    tenths=$(((${EPOCHREALTIME/[.,]/} - start) / 100000))
    case $status in
    0) ((++passed)); printf PASS ;;
    "$SKIP_STATUS") ((++skipped)); printf SKIP ;;
    *) ((++failed)); printf FAIL ;;
    esac
    printf ' %3d.%d s  %s%s\n' $((tenths / 10)) $((tenths % 10)) "$name" "${cause:+: $cause}"
    if ((status != 0 && status != SKIP_STATUS)); then
        tail -n 25 "$log" | cut -c -400 | sed 's/^/    | /'
        echo "    whole log: $log"
    fi
}

row_body()
{
    trap 'jobs -p | xargs -r kill 2>/dev/null' EXIT
    trap 'exit 130' INT TERM
    stack_enter
    [[ ! $needs ]] || "$needs"
    "$launcher"
    "$body"
}

fail()
{
    echo "$*" >&3
    exit 1
}

skip()
{
    echo "$*" >&3
    exit "$SKIP_STATUS"
}

# start_limited COMMAND...: starts COMMAND in the background, under the row's time limit.
start_limited()
{
    echo "+ $*"
    timeout --kill-after=5 "$limit" "$@" 3>&- &
}

# finish_limited PID: fails the row unless that command succeeds, with no complaint from UCX.
finish_limited()
{
    local complaint

    wait "$1"
    case $? in
    0) ;;
    124) fail "timed out after $limit s" ;;
    *) fail "exit status $?" ;;
    esac
    # A row may set $foreign_warning to a text that the same MPI also prints without Tagwire.
    complaint=$(grep -aoE 'UCX +(WARN|ERROR).*' "$log" | grep -av -m 1 "${foreign_warning:-^$}")
    [[ ! $complaint ]] || fail "$complaint"
}

run_limited()
{
    start_limited "$@"
    finish_limited $!
}

rows_summarize()
{
    [[ ! $list_only ]] || return 0
    echo "$passed passed, $failed failed, $skipped skipped"
    ((passed + failed + skipped > 0)) || refuse "no row matches '$only'"
    ((failed == 0))
}
