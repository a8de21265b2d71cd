/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The data of a rendezvous, through a staging area: src/softnic/read.c, pull.c and push.c.
 *
 * The reader makes two transfers, of more chunks than the staging area holds. Either side may lose
 * patience at any moment and move the rest itself; either may stop at any step, or die. A transfer
 * that ends well has the right bytes, nobody writes into its buffer or reads its source afterwards
 * to any effect, and it has one FIN. A surviving reader is never left waiting.
 *
 * Rule NO_WITHDRAWAL_SWAP: the reader takes over only if the state is still ASKED.
 * Rule NO_WRITING_SWAP: and so does the source.
 * Rule NO_NUMBERED_COUNT: a count of pushed bytes holds only for the pull whose number it bears.
 * Rule NO_PHASE_FIRST: the reader reads the phase before the count, which the phase makes final.
 * Rule NO_ROOM_CHECK: the source does not overwrite what the reader has yet to take.
 * Rule NO_REVOCATION: a reader that gives up revokes the source's permit (see permit.pml).
 * Rule NO_LIVENESS_CHECK: a reader that waits for a writing source asks whether it lives.
 */
#define TRANSFERS 2
#define CHUNKS    3
#define STAGING   2

#define content(transfer, chunk) (10 * (transfer) + (chunk))
#define is_state(n, p)           (number == (n) && phase == (p))

mtype = { IDLE, ASKED, WRITING, SERVED };

/* Shared. Each of the first two pairs is one word. */
byte number;
mtype phase = IDLE;
byte pushed_number, pushed;
byte taken, staging[STAGING];
bool is_permitted, has_given_up;

byte sink[CHUNKS];

/* The judge's. */
bool reader_is_dead, source_is_dead, has_left, has_ended[TRANSFERS + 1];
byte fins[TRANSFERS + 1];

hidden byte j;

inline send_fin(transfer)
{
    fins[transfer]++;
    assert(fins[transfer] == 1)
}

/* After the FIN, the source's buffer has other contents. */
#define source_chunk(transfer, chunk) (fins[transfer] -> 0 : content(transfer, chunk))

inline move_rest(transfer, first)
{
    assert(!has_ended[transfer]);
    for (j : first .. CHUNKS - 1) {
        sink[j] = source_chunk(transfer, j)
    }
}

inline take_staged()
{
#ifdef NO_NUMBERED_COUNT
    ready = pushed;
#else
    ready = (pushed_number == asked -> pushed : 0);
#endif
    do
    :: done < ready -> sink[done] = staging[done % STAGING]; atomic { done++; taken = done }
    :: else -> break
    od
}

proctype reader() provided (!reader_is_dead)
{
    byte asked, done, ready;
    mtype seen;

    for (asked : 1 .. TRANSFERS) {
        atomic { number = asked; phase = IDLE; done = 0 }
        atomic { taken = 0; is_permitted = true }
        phase = ASKED;
        do
        :: atomic { asked == TRANSFERS && phase == WRITING -> has_given_up = true } /* it closes */
#ifndef NO_REVOCATION
            is_permitted = false;
#endif
            has_ended[asked] = true;
            goto fail
        :: /* It polls; this guard leaves out the polls that can change nothing. */
#ifdef NO_LIVENESS_CHECK
           phase != WRITING ->
#else
           phase != WRITING || source_is_dead ->
#endif
#ifdef NO_PHASE_FIRST
            take_staged();
            seen = phase;
#else
            seen = phase;
            take_staged();
#endif
            if
            :: seen == SERVED -> break
#ifndef NO_LIVENESS_CHECK
            :: seen != SERVED && source_is_dead -> goto fail
#endif
#ifdef NO_WITHDRAWAL_SWAP
            :: atomic { seen == ASKED && !source_is_dead -> phase = IDLE }
#else
            :: atomic { seen == ASKED && phase == ASKED && !source_is_dead -> phase = IDLE }
#endif
                atomic { move_rest(asked, done) }
                atomic { send_fin(asked) }
                break
            :: seen != SERVED
            fi
        od;
        atomic {
            for (j : 0 .. CHUNKS - 1) {
                assert(sink[j] == content(asked, j))
            }
            has_ended[asked] = true;
            phase = IDLE
        }
    }
fail:
    has_left = true
}

proctype source() provided (!source_is_dead)
{
    byte asked, count, room_until;

    do
    :: atomic { phase == ASKED && number != asked -> asked = number; count = 0 }
    :: is_state(asked, ASKED) ->
        room_until = (count > 0 -> taken : 0) + STAGING;
        do
#ifdef NO_ROOM_CHECK
        :: count < CHUNKS ->
#else
        :: count < CHUNKS && count < room_until ->
#endif
            staging[count % STAGING] = source_chunk(asked, count);
            atomic { count++; pushed_number = asked; pushed = count }
        :: else -> break
        od;
        if
        :: atomic { count == CHUNKS && is_state(asked, ASKED) -> phase = SERVED }
            atomic { send_fin(asked) }
#ifdef NO_WRITING_SWAP
        :: atomic { count < CHUNKS && !reader_is_dead -> phase = WRITING }
#else
        :: atomic { count < CHUNKS && !reader_is_dead && is_state(asked, ASKED) -> phase = WRITING }
#endif
            if
            :: atomic { is_permitted -> move_rest(asked, count) }
                phase = SERVED;
                atomic { send_fin(asked) }
            :: !is_permitted -> break
            fi
        :: count < CHUNKS || !is_state(asked, ASKED)
        fi
    :: (has_left || reader_is_dead) && !is_state(asked, ASKED) -> break
    od
}

init
{
    atomic { run reader(); run source() }
    if
    :: reader_is_dead = true
    :: source_is_dead = true
    :: skip
    fi;
    timeout; /* nobody can move */
    assert(has_left || reader_is_dead);
    assert(reader_is_dead || source_is_dead || has_given_up || fins[1] + fins[2] == TRANSFERS)
}
