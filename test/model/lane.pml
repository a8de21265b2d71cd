/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A lane's ring and bell: src/softnic/link.c, link_room.c, lane.c, lane_bells.c and lane_audit.c.
 *
 * Senders publish any number of packets, so stamps and positions come round. Each may die at any
 * step, and the next takes over its lane. The target may ask for bells at any time. It receives
 * every published packet once and in order, receives nothing else, and leaves none in the lane.
 *
 * Rule NO_LIMIT: the tail stays within one lap of the head.
 * Rule NO_CLEARING: a sender that returns home clears the old stamps, which would come round.
 * Rule NO_EMPTY_CHECK: it returns home only if the lane is empty.
 * Rule NO_MOVE_CHECK: a visit that takes nothing stores no head, which would undo a return home.
 * Rule NO_NEW_CELL: a return home never stays at its cell, or a visit could undo its data position.
 * Rule NO_TAIL_SEARCH: a new owner finds the tail from the stamps.
 * Rule NO_INHERITED_STAMPS: it assumes that every cell has an old stamp.
 * Rule NO_BELL_FIRST: the target clears the bell before its visit.
 * Rule NO_SECOND_RING: it sets the bell again if news remains.
 * Rule NO_FIRST_RING: it sets the bell when it asks for bells, for packets that came before.
 * Rule NO_AUDIT: it sets the bell for a sender that died between its packet and the bell.
 */
#define CELLS     4
#define HOME      2
#define STAMPS    3
#define POSITIONS (CELLS * STAMPS)

#define plus(p, n)     (((p) + (n) + POSITIONS) % POSITIONS)
#define distance(p, q) plus(q, -(p))
#define min(a, b)      ((a) < (b) -> (a) : (b))
#define stamp(p)       ((p) / CELLS + 1)
#define has_packet(p)  (stamps[(p) % CELLS] == stamp(p))

/* Shared. */
byte stamps[CELLS], consumed;
bool bell, wants_bells;
/*
 * Stands for the data position: whether it has moved since a visit loaded consumed. A packet
 * follows each return home, so only deaths could repeat one, and a stamp comes round after 128.
 */
bool has_returned;

/* The sender's link: FIRST is first_stamped, HEAD a copy of consumed, and TAIL + ROOM the limit. */
byte tail, first, head, room;
#define forget_link() tail = 0; first = 0; head = 0; room = 0

/* The judge's: how many packets await the target, and each one's place among them, from 1. */
byte waiting, places[CELLS];
bool owes_audit;
chan death = [0] of { bit };

hidden byte i;

inline return_home()
{
#ifndef NO_CLEARING
    do
    :: atomic { first != tail -> stamps[first % CELLS] = 0; first = plus(first, 1) }
    :: else -> break
    od;
#endif
    atomic {
#ifdef NO_NEW_CELL
        tail = plus((tail + HOME + CELLS - 1) / CELLS * CELLS, -HOME);
#else
        tail = plus((tail + HOME + CELLS) / CELLS * CELLS, -HOME);
#endif
        first = tail; head = tail; consumed = tail; has_returned = true
    }
}

inline find_room()
{
    atomic {
        room = 0; head = consumed;
        first = (distance(first, tail) > CELLS -> plus(tail, -CELLS) : first)
    }
    if
#ifdef NO_EMPTY_CHECK
    :: wants_bells && !has_returned -> return_home()
#else
    :: wants_bells && !has_returned && head == tail -> return_home()
#endif
    :: else
    fi;
    atomic {
        room = (wants_bells -> HOME - (tail + 1) % HOME : CELLS);
#ifndef NO_LIMIT
        room = min(room, CELLS - distance(head, tail));
#endif
        head = 0
    }
}

inline find_tail()
{
    tail = consumed;
    do
#ifndef NO_TAIL_SEARCH
    :: atomic { has_packet(tail) -> tail = plus(tail, 1) }
#endif
#ifdef NO_INHERITED_STAMPS
    :: atomic { else -> first = tail; break }
#else
    :: atomic { else -> first = plus(tail, -CELLS); break }
#endif
    od
}

active proctype sender()
{
claim:
    {
        find_tail();
        do
        :: atomic {
                room > 0 -> stamps[tail % CELLS] = stamp(tail);
                waiting++; places[tail % CELLS] = waiting;
                tail = plus(tail, 1); room--
            }
            bell = bell || wants_bells
        :: find_room() /* even before the limit, as for a long message */
        :: atomic { forget_link(); break }
        od
    } unless { atomic { death ? _; forget_link(); owes_audit = true; goto claim } }
}

/* It may end early, even before the first packet: its share is used up, or no buffer is free. */
inline visit()
{
    atomic { at = consumed; has_returned = false }
    do
    :: d_step {
            has_packet(at) -> assert(places[at % CELLS] == 1 && !has_returned);
            for (i : 0 .. CELLS - 1) {
                places[i] = (places[i] -> places[i] - 1 : 0)
            }
            waiting--; at = plus(at, 1); has_moved = true
        }
#ifdef NO_MOVE_CHECK
    :: atomic { consumed = at; at = 0; has_moved = false; break }
#else
    :: atomic { consumed = (has_moved -> at : consumed); at = 0; has_moved = false; break }
#endif
    od
}

inline ring_if_news()
{
    at = consumed;
    atomic { bell = bell || has_packet(at); at = 0 }
}

active proctype target()
{
    byte at;
    bool has_moved;

    do
    :: !wants_bells && has_packet(consumed) -> visit()
#ifdef NO_FIRST_RING
    :: !wants_bells -> wants_bells = true
#else
    :: !wants_bells -> wants_bells = true; bell = true
#endif
#if defined NO_BELL_FIRST
    :: wants_bells && bell -> visit(); ring_if_news(); bell = false
#elif defined NO_SECOND_RING
    :: atomic { wants_bells && bell -> bell = false } visit()
#else
    :: atomic { wants_bells && bell -> bell = false } visit(); ring_if_news()
#endif
#ifndef NO_AUDIT
    /* Only after a death, or audits would make up for every lost bell. */
    :: atomic { owes_audit -> owes_audit = false } ring_if_news()
#endif
    od
}

init
{
    do
    :: death ! 0
    :: timeout -> assert(waiting == 0); break /* nobody can move */
    od
}
