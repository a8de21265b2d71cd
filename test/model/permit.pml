/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Revoking a peer's write: src/softnic/permit.c, with dma.c and memory.c.
 *
 * A writer uses one slot of the gate twice, under keys 1 and 2, and may be stopped for good at any
 * step outside its system call. The target ends key 1. Nothing may be written under that key
 * afterwards, the write under key 2 may not be revoked, and the target may not be left waiting.
 *
 * Rule NO_ENTRY_FIRST: the writer enters the gate before it checks its key.
 * Rule NO_SHARED_RANGE: the system call reads its length from the permit.
 * Rule NO_WAIT: the target waits for a writer that may be inside the call.
 * Rule NO_STATE_CHECK: but not for one that is stopped.
 * Rule NO_WATCH: no new use of a slot begins while the target looks at it.
 */
bool is_valid[3] = true;
byte key, length;
bool has_thread, is_watched;

/* The kernel's. */
bool is_stopped, is_in_call;

/* The judge's. */
bool has_returned;

proctype writer() provided (!is_stopped)
{
    byte own, count;
    bool may_write;

    for (own : 1 .. 2) {
#ifdef NO_ENTRY_FIRST
        may_write = is_valid[own];
#endif
        if
        :: is_watched
        :: else ->
            key = own;
            length = 1;
#ifndef NO_ENTRY_FIRST
            may_write = is_valid[own];
#endif
            if
            :: may_write ->
                has_thread = true;
#ifdef NO_SHARED_RANGE
                count = length;
                is_in_call = true;
#else
                is_in_call = true;
                count = length;
#endif
                assert((own == 1 -> (count == 0 || !has_returned) : count == 1));
                is_in_call = false;
                has_thread = false
            :: else
            fi;
            length = 0
        fi
    }
}

proctype target()
{
    is_valid[1] = false;
    if
    :: length > 0 ->
#ifndef NO_WATCH
        is_watched = true;
#endif
        if
        :: length > 0 ->
            if
            :: key == 1 ->
                length = 0;
#if defined NO_STATE_CHECK
                !has_thread
#elif !defined NO_WAIT
                !has_thread || is_stopped
#endif
            :: else
            fi
        :: else
        fi;
        is_watched = false
    :: else
    fi;
    has_returned = true
}

init
{
    atomic { run writer(); run target() }
    do
    :: atomic { !is_in_call && !is_stopped -> is_stopped = true }
    :: atomic { is_stopped -> is_stopped = false }
    :: break
    od;
    timeout; /* nobody can move */
    assert(has_returned)
}
