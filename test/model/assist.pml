/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A sender that matches for its target: src/softnic/{assist,lane,taglist}.c and mlx5_match.c.
 *
 * The sender has two packets in its lane. The target has a list of three entries:
 * it posts, cancels and gives entries to another lane's message, all with one tag. Each step below
 * is one access to shared memory. The sender may stop at any of them, since nothing makes it run,
 * and may die. No packet and no entry may be used twice, the sender's packets must take entries in
 * order, and a target that keeps running must finish every entry and every packet.
 *
 * Rule NO_COMPARE_AND_SWAP: an entry is claimed only if it is still as the sender found it.
 * Rule NO_LOCK: one side at a time receives from a lane.
 * Rule NO_HANDSHAKE: a sender assists only once the target has stopped receiving without the lock.
 * Rule NO_LOCK_SCAN: the target goes back to receiving alone only if no sender holds a lock.
 * Rule NO_RECOVERY: the target finishes the entry that a dead sender had claimed.
 * Rule NO_VERSION: a search counts only if the list stood still meanwhile.
 */
#define ENTRIES 3
#define PACKETS 2
#define NONE    255

mtype = { FREE, POSTED, TAKEN, CLAIMED, FILLED, ALONE, ASKED, ALLOWED, NOBODY, TARGET, SENDER };

mtype state[ENTRIES] = FREE;
mtype assistance = ALONE, lock = NOBODY;
bool receiving, is_void[PACKETS], is_reported_to[ENTRIES];
byte version, consumed, claim_slot = NONE, claim_position, position_of[ENTRIES];
byte appended; /* entries so far; their slots are in posting order */

/* The judge's. */
bool is_dead, has_left, was_passed_over, is_used[ENTRIES];
byte uses[PACKETS], finished[ENTRIES];

hidden byte j;

inline use_entry(slot)
{
    assert(!is_used[slot]);
    is_used[slot] = true
}

/* The entry must be the oldest that nobody has, and the packet the first that has none. */
inline pair(packet, slot)
{
    for (j : 0 .. ENTRIES - 1) {
        assert(j >= slot || is_used[j])
    }
    use_entry(slot);
    uses[packet]++;
    assert(uses[packet] == 1 && (packet == 0 || uses[packet - 1] == 1 || was_passed_over))
}

proctype sender() provided (!is_dead)
{
    byte seen, position, slot;

    seen = version;
    if
    :: seen % 2 == 1 -> goto out
    :: else
    fi;
#ifdef NO_LOCK
    skip;
#else
    if
    :: atomic { lock == NOBODY -> lock = SENDER }
    :: atomic { lock != NOBODY -> goto out }
    fi;
#endif
    if
    :: assistance != ALLOWED ->
        atomic { assistance = (assistance == ALONE -> ASKED : assistance) }
#ifndef NO_HANDSHAKE
        if
        :: receiving -> goto unlock
        :: else
        fi;
#endif
        if
        :: atomic { assistance == ASKED -> assistance = ALLOWED }
        :: atomic { assistance != ASKED -> goto unlock }
        fi
    :: else
    fi;

    position = consumed;
    do
    :: position == PACKETS -> break
    :: else ->
        slot = 0;
        do
        :: slot < ENTRIES && state[slot] != POSTED -> slot++
        :: else -> break
        od;
#ifndef NO_VERSION
        if
        :: version != seen -> break
        :: else
        fi;
#endif
        if
        :: slot == ENTRIES -> was_passed_over = (version == seen || was_passed_over)
        :: else ->
            atomic { claim_slot = slot; claim_position = position }
            if
#ifdef NO_COMPARE_AND_SWAP
            :: d_step { state[slot] = CLAIMED; pair(position, slot) }
#else
            :: d_step { state[slot] == POSTED -> state[slot] = CLAIMED; pair(position, slot) }
            :: atomic { state[slot] != POSTED -> goto unlock }
#endif
            fi;
            atomic { position_of[slot] = position; state[slot] = FILLED }
            is_reported_to[slot] = true;
            is_void[position] = true;
            if
            :: consumed == position -> consumed++
            :: else
            fi
        fi;
        position++
    od;
unlock:
    atomic { lock = (lock == SENDER -> NOBODY : lock) }
out:
    has_left = true
}

inline finish(slot)
{
    state[slot] = FREE;
    finished[slot]++;
    assert(finished[slot] == 1)
}

/* The oldest entry that no sender has, or ENTRIES. */
inline take_oldest()
{
    slot = 0;
    do
    :: slot < ENTRIES && state[slot] != POSTED -> slot++
    :: else -> break
    od
}

inline report_filled()
{
    for (j : 0 .. ENTRIES - 1) {
        if
        :: is_reported_to[j] && position_of[j] <= consumed -> is_reported_to[j] = false; finish(j)
        :: else
        fi
    }
}

inline receive_packet()
{
    d_step { report_filled(); position = consumed }
    if
    :: position < PACKETS ->
        if
        :: !is_void[position] ->
            d_step {
                take_oldest();
                if
                :: slot < ENTRIES -> pair(position, slot); finish(slot); version = version + 2
                :: else -> uses[position]++; assert(uses[position] == 1) /* unexpected */
                fi;
                slot = 0
            }
        :: else
        fi;
        consumed = position + 1
    :: else
    fi
}

inline receive_lane()
{
    receiving = true;
    if
    :: assistance == ALONE -> receive_packet()
    :: else ->
        if
        :: atomic { lock == NOBODY -> lock = TARGET }; receive_packet(); lock = NOBODY
        :: lock != NOBODY
        fi
    fi;
    atomic { receiving = false; position = 0 }
}

inline recover()
{
    if
#ifndef NO_RECOVERY
    :: claim_slot != NONE && (state[claim_slot] == CLAIMED || state[claim_slot] == FILLED) ->
        state[claim_slot] = FILLED;
        position_of[claim_slot] = claim_position;
        is_reported_to[claim_slot] = true;
        is_void[claim_position] = true
#else
    :: false
#endif
    :: else
    fi;
    lock = NOBODY
}

inline end_assistance()
{
    atomic { before = assistance; assistance = ALONE }
#ifndef NO_LOCK_SCAN
    if
    :: lock != NOBODY -> atomic { assistance = (assistance == ALONE -> before : assistance) }
    :: else
    fi;
#endif
    before = 0
}

proctype target()
{
    byte slot, position;
    mtype before;
    bool has_given;

    do
    :: appended < ENTRIES ->
        version++;
        atomic { state[appended] = POSTED; appended++ }
        version++
    :: d_step { /* a cancel, or another lane's message */
        !has_given -> take_oldest();
        if
        :: slot < ENTRIES -> use_entry(slot); finish(slot); version = version + 2; has_given = true
        :: else
        fi;
        slot = 0
       }
    :: receive_lane()
    :: d_step { is_dead && lock == SENDER -> recover() }
    :: assistance != ALONE -> end_assistance()
    :: is_dead || has_left -> break
    od;

    /* From here on it is alone, and a few steps must see everything through. */
    if
    :: d_step { lock == SENDER -> recover() }
    :: else
    fi;
    receive_lane();
    receive_lane();
    receive_lane();
    d_step {
        assert(consumed == PACKETS && uses[0] == 1 && uses[1] == 1);
        for (j : 0 .. ENTRIES - 1) {
            assert(finished[j] == is_used[j])
        }
    }
}

init
{
    atomic { run sender(); run target() }
    is_dead = true
}
