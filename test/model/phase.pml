/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The phase protocol of docs/internals/phase.md: tm/posted.c and tm/taglist.c against the NIC's four rules.
 *
 * Software posts and cancels receives, messages arrive, and WQEs and CQEs are late by any amount.
 * Whoever matches, a message must get the oldest receive that is free, and no message may be left
 * beside a receive that matches it. Once all is quiet, every listed entry must be active.
 *
 * Rule NO_INACTIVE_ENTRIES: an entry added while the counts differ does not match.
 * Rule NO_REMOVAL_FIRST: a WQE removes its entry before its count activates the others.
 * Rule NO_OVERFLOW_ORDER: a receive stays on the host while an older one is there.
 * Rule NO_SYNC: unexpected messages are reported while an entry may be inactive.
 * Rule NO_ADD_COUNT: a CQE proves all entries active only if no ADD has followed its WQE.
 */
#define RECEIVES 3
#define MESSAGES 3
#define ANY      2
#define NONE     255

#define matches(r, m) (wanted[r] == ANY || wanted[r] == tag[m])
#define in(set, i)    ((set >> (i)) & 1)

mtype = { ADD, DEL, CANCEL, SYNC, MATCHED, UNEXPECTED, REMOVED, TOO_LATE, SYNCED };
chan wqes = [8] of { mtype, byte, byte }; /* a receive, or the ADDs so far; software's count */
chan cqes = [8] of { mtype, byte, bit };  /* a receive, a message or the ADDs; counts are equal */

byte wanted[RECEIVES], tag[MESSAGES];
byte receives, messages, list_size;

/* Sets are bit masks. The NIC has these, */
byte listed, live, unexpected, lingering;
/* software these, */
byte posted, slotted, queued, handled, reported, used, adds;
bool may_be_inactive, has_cancelled;
/* and only the judge these. */
byte taken, delivered, cancelled;

hidden byte i, j, found, kind, argument, count;

inline judge(r, m)
{
    assert(!in(taken, r) && !in(delivered, m));
    for (j : 0 .. RECEIVES - 1) { /* no older receive is free for the message */
        assert(j >= r || in(taken, j) || in(cancelled, j) || !matches(j, m))
    }
    for (j : 0 .. MESSAGES - 1) { /* and no older message for the receive */
        assert(j >= m || in(delivered, j) || !matches(r, j))
    }
    taken = taken | 1 << r;
    delivered = delivered | 1 << m
}

inline find(set, limit, condition)
{
    found = NONE;
    for (i : 0 .. limit - 1) {
        if
        :: found == NONE && in(set, i) && condition -> found = i
        :: else
        fi
    }
}

inline command(opcode, operand)
{
    wqes ! opcode, operand, handled;
    reported = handled
}

inline add(r)
{
    command(ADD, r);
    slotted = slotted | 1 << r;
    used++;
    adds++;
    may_be_inactive = true
}

inline post()
{
    find(queued, MESSAGES, matches(receives, i));
    if
    :: found != NONE -> judge(receives, found); queued = queued & ~(1 << found)
    :: else ->
        if
#ifdef NO_OVERFLOW_ORDER
        :: used < list_size -> add(receives)
#else
        :: used < list_size && (posted & ~slotted) == 0 -> add(receives)
#endif
        :: else
        fi;
        posted = posted | 1 << receives
    fi;
    receives++
}

inline cancel(r)
{
    has_cancelled = true;
    cancelled = 1 << r;
    posted = posted & ~(1 << r);
    if
    :: in(slotted, r) -> command(CANCEL, r)
    :: else
    fi
}

inline match_on_host(m)
{
    handled++;
    find(posted, RECEIVES, matches(i, m));
    if
    :: found != NONE && (may_be_inactive || (posted & ~slotted) != 0) ->
        judge(found, m);
        posted = posted & ~(1 << found);
        if
        :: in(slotted, found) -> command(DEL, found); used--
        :: else
        fi
    :: else -> assert(found == NONE); queued = queued | 1 << m
    fi
}

inline take_cqe()
{
    cqes ? kind, argument, count;
    if
    :: kind == MATCHED -> posted = posted & ~(1 << argument); used--
    :: kind == UNEXPECTED -> match_on_host(argument)
    :: kind == REMOVED -> assert(!in(taken, argument)); used--
    :: kind == TOO_LATE -> assert(in(taken, argument))
#ifdef NO_ADD_COUNT
    :: kind == SYNCED && count -> may_be_inactive = false
#else
    :: kind == SYNCED && count && argument == adds -> may_be_inactive = false
#endif
    :: else
    fi
}

inline catch_up()
{
    for (i : 0 .. RECEIVES - 1) {
        if
        :: in(posted, i) && !in(slotted, i) && used < list_size -> add(i)
        :: else
        fi
    }
    if
#ifndef NO_SYNC
    :: handled != reported && may_be_inactive && used > 0 -> command(SYNC, adds)
#else
    :: false
#endif
    :: else
    fi
}

inline execute_wqe()
{
    wqes ? kind, argument, count;
    if
    :: kind == ADD -> listed = listed | 1 << argument
    :: kind == SYNC -> cqes ! SYNCED, argument, count == unexpected
    :: kind == CANCEL -> cqes ! (in(listed, argument) -> REMOVED : TOO_LATE), argument, 0
    :: kind == DEL -> assert(in(listed, argument)) /* it has raced with nothing */
    fi;
    if
#ifdef NO_REMOVAL_FIRST
    :: kind == DEL -> lingering = lingering | 1 << argument
    :: kind == CANCEL -> listed = listed & ~(1 << argument)
#else
    :: kind == DEL || kind == CANCEL -> listed = listed & ~(1 << argument)
#endif
    :: else
    fi;
    if
#ifdef NO_INACTIVE_ENTRIES
    :: true -> live = listed
#else
    :: count == unexpected -> live = listed
#endif
    :: else -> live = live & listed
    fi
}

inline arrive()
{
    find(live, RECEIVES, matches(i, messages));
    if
    :: found != NONE ->
        judge(found, messages);
        listed = listed & ~(1 << found);
        live = live & listed;
        cqes ! MATCHED, found, 0
    :: else -> unexpected++; cqes ! UNEXPECTED, messages, 0
    fi;
    messages++
}

init
{
    bool has_polled;

    select(list_size : 1 .. 2);
end:
    do
    :: d_step { receives < RECEIVES -> wanted[receives] = 0; post() }
    :: d_step { receives < RECEIVES -> wanted[receives] = 1; post() }
    :: d_step { receives < RECEIVES -> wanted[receives] = ANY; post() }
    :: d_step { !has_cancelled && in(posted, 0) -> cancel(0) }
    :: d_step { !has_cancelled && in(posted, 1) -> cancel(1) }
    :: d_step { len(cqes) > 0 -> take_cqe(); has_polled = true }
    :: d_step { has_polled -> catch_up(); has_polled = false }
    :: d_step { len(wqes) > 0 -> execute_wqe() }
    :: d_step { messages < MESSAGES -> tag[messages] = 0; arrive() }
    :: d_step { messages < MESSAGES && messages > 0 -> tag[messages] = 1; arrive() }
    :: d_step { lingering -> listed = listed & ~lingering; live = live & listed; lingering = 0 }
    :: d_step { len(wqes) + len(cqes) + has_polled + lingering == 0 -> assert(live == listed) }
    od
}
