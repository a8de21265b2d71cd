/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The front's two queues beside UCP's, on a worker that threads share (src/front/match.c, lock.h).
 *
 * All receives match all messages, so each queue is a number or a list of ages. One thread posts
 * two receives and another posts one; each call passes the front or takes the lock, as it likes.
 * Messages must go out in order, a thread's receives must be served in order, and in the end no
 * receive may wait while a message does. An atomic block is a section under UCP's lock.
 *
 * Rule WITHOUT_PASSERS: the front takes no message while a call is on its way past it.
 * Rule WITHOUT_HOLDING_LATER: once a receive is held, all later ones are.
 * Rule WITHOUT_INDEX_FIRST: a receive looks in the front's index before it goes to UCP.
 * Rule WITHOUT_PROGRESS_FIRST: while receives are held, only progress takes UCP's messages.
 */
#define COUNT 3

chan ucp_posted = [COUNT] of { byte };
chan held = [COUNT] of { byte };
chan ucp_unexpected = [COUNT] of { byte };
chan indexed = [COUNT] of { byte };

bool is_closed;
bool is_served[COUNT];
byte passers, posted, arrived, delivered;

inline deliver(receive_, message_)
{
    assert(message_ == delivered);
    assert(receive_ != 1 || is_served[0]);
    is_served[receive_] = true;
    delivered++
}

inline post_to_ucp(receive_)
{
    if
    :: ucp_unexpected?message -> deliver(receive_, message)
    :: empty(ucp_unexpected) -> ucp_posted!receive_
    fi
}

inline index_all()
{
    do
    :: ucp_unexpected?message -> indexed!message
    :: empty(ucp_unexpected) -> break
    od
}

#define update_gate() is_closed = len(held) + len(indexed) > 0

#ifdef WITHOUT_PASSERS
#define MAY_TAKE true
#else
#define MAY_TAKE (passers == 0)
#endif

inline post_locked(receive_)
{
    holds = false;
    if
    :: len(held) == 0 && MAY_TAKE -> index_all(); if :: holds = true :: skip fi
    :: len(held) == 0
    :: len(held) > 0 ->
#ifdef WITHOUT_PROGRESS_FIRST
        index_all();
#endif
#ifndef WITHOUT_HOLDING_LATER
        holds = true
#else
        skip
#endif
    fi;
    if
#ifdef WITHOUT_INDEX_FIRST
    :: !holds -> post_to_ucp(receive_)
#endif
    :: indexed?message -> deliver(receive_, message)
    :: len(indexed) == 0 && holds -> held!receive_
    :: len(indexed) == 0 && !holds -> post_to_ucp(receive_)
    fi;
    update_gate();
    posted++
}

proctype poster(byte receive; byte end)
{
    byte message;
    bool holds;

    do
    :: receive < end ->
        if
        :: atomic { !is_closed -> passers++ };
           atomic { post_to_ucp(receive); posted++ };
           passers--
        :: atomic { post_locked(receive) }
        fi;
        receive++
    :: else -> break
    od
}

inline progress()
{
    do
    :: len(held) > 0 && len(ucp_unexpected) > 0 ->
        held?receive;
        ucp_unexpected?message;
        deliver(receive, message)
    :: else -> break
    od;
    do /* hands back any number of them */
    :: held?receive -> post_to_ucp(receive)
    :: break
    od;
    update_gate()
}

init
{
    byte receive, message;

    run poster(0, 2);
    run poster(2, 3);
    do
    :: atomic {
        arrived < COUNT ->
        if
        :: ucp_posted?receive -> deliver(receive, arrived)
        :: empty(ucp_posted) -> ucp_unexpected!arrived
        fi;
        arrived++
       }
    :: atomic { progress() }
    :: atomic { arrived == COUNT && posted == COUNT -> progress(); assert(delivered == COUNT); break }
    od
}
