/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A read of which each side moves half: share and follow_shared in src/softnic/read.c, and
 * write_half in push.c.
 *
 * The source may come late or never, and the kernel may refuse it. The reader may lose patience at
 * any moment. The buffer gets both halves, nothing is written after the read has ended, and one FIN
 * follows the last use of the source's buffer.
 *
 * Rule NO_LAST_SENDS_FIN: the source sends the FIN only if the reader has finished its half.
 * Rule NO_TAKING_BACK: a reader that reads the other half first takes its mark back.
 * Rule NO_REVOCATION: and it revokes the source's permit (see permit.pml).
 */
mtype = { IDLE, ASKED, WRITING, NONE, READER, SOURCE };

mtype phase = ASKED, finished = NONE;
bool is_permitted = true, has_half[2], has_ended;
byte fins;

inline move(half)
{
    atomic { assert(fins == 0 && !has_ended); has_half[half] = true }
}

proctype reader()
{
    move(0);
    if
    :: atomic { finished == NONE -> finished = READER }
        if
        :: finished == SOURCE
#ifdef NO_TAKING_BACK
        :: finished == READER ->
#else
        :: atomic { finished == READER -> finished = NONE }
#endif
            if
            :: atomic { phase == ASKED -> phase = IDLE }
            :: phase != ASKED ->
#ifndef NO_REVOCATION
                is_permitted = false
#endif
            fi;
            move(1);
            fins++
        fi
    :: finished == SOURCE -> fins++
    fi;
    atomic { assert(has_half[0] && has_half[1]); has_ended = true }
}

proctype source()
{
    mtype found;

    if
    :: atomic { phase == ASKED -> phase = WRITING }
        if
        :: atomic { is_permitted -> move(1) }
            atomic { found = finished; finished = SOURCE }
#ifdef NO_LAST_SENDS_FIN
            found = READER;
#endif
        :: skip
        fi;
        phase = IDLE;
        fins = fins + (found == READER)
    :: skip
    fi
}

init
{
    atomic { run reader(); run source() }
    timeout; /* nobody can move */
    assert(has_ended && fins == 1)
}
