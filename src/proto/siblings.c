/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides when the yields of a process pause, and for how long. */

#include "proto/siblings.h"

#include "base/clock.h"
#include "base/compiler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#define LOOK_INTERVAL TW_MILLISECOND

/* A look comes before the poll that shows what its yield has brought, so one proves nothing. */
#define MOST_STUCK_LOOKS 2

/*
 * A pause is about one time slice, and doubles while the cause lasts. So where siblings merely
 * compute, it outlasts that by no more than the time that they took.
 */
#define SHORTEST_PAUSE (4 * TW_MILLISECOND)
#define LONGEST_PAUSE  (128 * TW_MILLISECOND)

static _Atomic uint64_t pause_length, pause_end;
static _Atomic pthread_t last_to_yield;

bool tw_yields_are_paused(uint64_t now)
{
    return now < pause_end;
}

/* A busy thread has its core taken away, or yields it. One that serves a timer goes to sleep. */
static bool have_been_busy(struct tw_siblings *siblings)
{
    const long before = siblings->preemptions;
    struct rusage all, own;

    getrusage(RUSAGE_SELF, &all);
    getrusage(RUSAGE_THREAD, &own);
    siblings->preemptions = all.ru_nivcsw - own.ru_nivcsw;
    return siblings->preemptions > before;
}

static void begin_pause(uint64_t now)
{
    const uint64_t last_length = now - pause_end < LONGEST_PAUSE ? pause_length : 0;

    pause_length = tw_min(tw_max(2 * last_length, SHORTEST_PAUSE), LONGEST_PAUSE);
    pause_end = now + pause_length;
}

static void look(struct tw_siblings *siblings, uint64_t now)
{
    const bool follows_pause = siblings->last_look < pause_end;
    const bool are_busy = have_been_busy(siblings);

    /* What a pause has brought does not speak for yielding. */
    if (follows_pause)
        siblings->stuck_looks = are_busy;
    else
        siblings->stuck_looks =
            are_busy && !siblings->has_seen_progress ? siblings->stuck_looks + 1 : 0;
    if (!are_busy || follows_pause || now - siblings->last_look > LONGEST_PAUSE)
        siblings->busy_since = now;
    siblings->has_seen_progress = false;
    siblings->last_look = now;

    /* One sibling may starve while others get on, so busy ones have a short pause now and then. */
    if (siblings->stuck_looks >= MOST_STUCK_LOOKS || now - siblings->busy_since >= LONGEST_PAUSE)
        begin_pause(now);
    else if (siblings->stuck_looks == 0)
        pause_length = pause_length / 2;
}

void tw_siblings_watch(struct tw_siblings *siblings, uint64_t now)
{
    const pthread_t self = pthread_self();

    if (!pthread_equal(atomic_load_explicit(&last_to_yield, memory_order_relaxed), self)) {
        atomic_store_explicit(&last_to_yield, self, memory_order_relaxed);
        siblings->has_seen_progress = true;
    }
    if (now - siblings->last_look >= LOOK_INTERVAL && now >= pause_end)
        look(siblings, now);
}
