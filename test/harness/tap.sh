# SPDX-License-Identifier: BSD-3-Clause
# Runs shell functions as tests, and reports them to `make check` in TAP.
# shellcheck shell=bash disable=SC2034 # the tests use these variables

tagwire=$TW_BUILD/tagwire
stub=$(realpath "$TW_BUILD/.libs/libtagwire.so")
fake_hosts=$TW_SOURCE/test/harness/fake-hosts
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
unset "${!UCX_@}" "${!OMPI_@}" "${!PRTE_@}" "${!TAGWIRE_@}" "${!SLURM_@}" LD_PRELOAD MAKEFLAGS
export UCX_VFS_ENABLE=n # for the programs that fork: see src/cli/helper.h
tap_count=0

# From gcc 14 on, ASan's mmap and its kin are stubs so short that Open MPI's patches overrun them.
if [[ $TW_SANITIZER_CFLAGS ]] &&
    grep -qs __interceptor_trampoline "$($TW_CC -print-file-name=libasan.so)"; then
    export OMPI_MCA_memory=^patcher
fi

# tap_run FUNCTION [LABEL]: calls FUNCTION in a subshell and an empty directory.
tap_run()
{
    local name="$((++tap_count)) - ${2:+$2: }${1#*_}" dir=$scratch/$tap_count
    name=${name//_/ }

    mkdir "$dir"
    # The input never ends: Hydra dies of SIGPIPE if it passes the end on to a rank that has gone.
    (set -e; cd "$dir"; "$1") >"$dir.log" 2>&1 <> <(:)
    case $? in
    0) echo "ok $name" ;;
    77) echo "ok $name # SKIP $(tail -n 1 "$dir.log")" ;;
    *) echo "not ok $name"; sed 's/^/# /' "$dir.log" ;;
    esac
}

# tap_run_all PREFIX [LABEL]: runs each function whose name starts with PREFIX, and
# matches $TW_ONLY if that is set.
tap_run_all()
{
    local function

    for function in $(compgen -A function "$1"); do
        [[ ! $function =~ ${TW_ONLY:-.} ]] || tap_run "$function" "${2:-}"
    done
}

tap_done()
{
    echo "1..$tap_count"
}

fail()
{
    echo "failed: $*"
    exit 1
}

skip()
{
    echo "$*"
    exit 77
}

# capture COMMAND...: sets $status, $out and $err. COMMAND has 60 seconds, or else $seconds.
capture()
{
    status=0
    timeout --kill-after=5 "${seconds:-60}" "$@" >out 2>err || status=$?
    out=$(tr -d '\0' <out) err=$(tr -d '\0' <err)
    printf '+ %s\nstatus %d\n%s\n%s\n' "$*" "$status" "$out" "$err"
    ((status != 124 && status != 137)) || fail "timed out"
}

succeeds()
{
    capture "$@"
    ((status == 0)) || fail "exit status $status"
}

# refuses TEXT COMMAND...: the command fails, and says TEXT.
refuses()
{
    capture "${@:2}"
    ((status != 0)) || fail "the command succeeded"
    contains "$err$out" "$1"
}

equals()
{
    [[ $1 == "$2" ]] || fail "expected '$2', got '$1'"
}

contains()
{
    [[ $1 == *"$2"* ]] || fail "'$2' is missing"
}

# After `tagwire emulate --stats`: every object was destroyed by the program, not by the kernel after it.
left_nothing()
{
    contains "$err" " leaked=0 left_open=0"
}

# Sets $commands to the number that the last run issued.
count_commands()
{
    [[ $err =~ commands=([0-9]+) ]] || fail "the emulator printed no counters"
    commands=${BASH_REMATCH[1]}
}

need_fake_hosts()
{
    "$fake_hosts" true 2>err || skip "cannot make a network namespace: $(tail -n 1 err)"
}

# Compiles a library with no content, to stand for a user's own LD_PRELOAD.
make_user_library()
{
    user_library=$PWD/libuser.so
    $TW_CC -shared -o "$user_library" -x c /dev/null
}
