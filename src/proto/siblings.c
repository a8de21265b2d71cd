/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides when the yields of a process pause, and for how long. */

#include "proto/siblings.h"

#include "base/clock.h"
#include "base/compiler.h"

#include <stdatomic.h>

#define LOOK_INTERVAL TW_MILLISECOND

/*
 * A pause is about one time slice, and doubles while the cause lasts. So where siblings merely
 * compute or wait too, it outlasts that by no more than the time that they took.
 */
#define SHORTEST_PAUSE (4 * TW_MILLISECOND)
#define LONGEST_PAUSE  (128 * TW_MILLISECOND)

static _Atomic uint64_t pause_length, pause_end;
static struct tw_siblings *_Atomic last_to_yield;

bool tw_siblings_need_preemption(struct tw_siblings *siblings, uint64_t now)
{
    const uint64_t end = pause_end;

    if (now >= end) {
        atomic_store_explicit(&last_to_yield, siblings, memory_order_relaxed);
        return false;
    }
    siblings->has_seen_progress = false; /* work that a pause brings does not speak for yielding */
    siblings->next_look = end + LOOK_INTERVAL;
    siblings->next_pause = end + LONGEST_PAUSE;
    return true;
}

/*
 * Whether they have run before each of the last two looks, as one that waits for a lock does. This
 * thread's clock is read on both sides of the process's, so that its own time is never theirs.
 */
static bool keep_running(struct tw_siblings *siblings)
{
    const struct tw_siblings last = *siblings;
    const int64_t own_before = tw_read_clock(CLOCK_THREAD_CPUTIME_ID);
    const int64_t all = tw_read_clock(CLOCK_PROCESS_CPUTIME_ID);
    const int64_t own_after = tw_read_clock(CLOCK_THREAD_CPUTIME_ID);

    siblings->have_run = all - own_after > last.time;
    siblings->time = all - own_before;
    return siblings->have_run && last.have_run;
}

void tw_siblings_watch(struct tw_siblings *siblings, uint64_t now)
{
    /* A sibling that has polled during this yield was not shut out. */
    siblings->has_seen_progress |= last_to_yield != siblings;
    if (now < siblings->next_look)
        return;
    if (siblings->next_pause == 0)
        siblings->next_pause = now + LONGEST_PAUSE;
    if (keep_running(siblings) && (!siblings->has_seen_progress || now >= siblings->next_pause)) {
        pause_length = tw_min(tw_max(2 * pause_length, SHORTEST_PAUSE), LONGEST_PAUSE);
        pause_end = now + pause_length;
    } else {
        pause_length = pause_length / 2;
    }
    siblings->has_seen_progress = false;
    siblings->next_look = now + LOOK_INTERVAL;
}
