/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives the core away when polling finds nothing, and sooner when others want it. */

#include "proto/idle.h"

#include "base/clock.h"

#include <sched.h>

#define FEWEST_POLLS 4
#define FIRST_POLLS  2048
#define MOST_POLLS   16384 /* a yield then adds under 1% to a loop that only polls */

/* Threads that talk in pairs stay on their cores together if each waits out an answer. */
#define FEWEST_THREAD_POLLS 64

/* A yield that takes longer than this may have let another process run. */
#define LONE_YIELD TW_MICROSECOND
/* One that takes longer than this surely has. */
#define SHARED_YIELD (50 * TW_MICROSECOND)

void tw_idle_init(struct tw_idle *idle)
{
    *idle = (struct tw_idle){.budget = FIRST_POLLS, .polls_left = FIRST_POLLS};
}

/*
 * Threads poll under a lock. If one yielded there, another on its core would run only while the
 * lock is taken. Where the caller has not said that it has such a lock, a second poller shows it.
 */
static bool may_yield(struct tw_idle *idle)
{
    const pthread_t self = pthread_self();

    idle->is_under_lock |= idle->poller && !pthread_equal(idle->poller, self);
    if (idle->is_under_lock && idle->hand_over) {
        idle->hand_over(idle->argument);
        idle->hand_over = NULL;
    }
    idle->poller = self;
    return !idle->is_under_lock;
}

/* On a busy host even a yield that finds nobody waiting is slow, so the time alone may not tell. */
static bool has_let_another_run(struct tw_idle *idle, uint64_t time)
{
    return time > SHARED_YIELD ||
           (time > LONE_YIELD && tw_is_oversubscribed(&idle->core_use, RUSAGE_THREAD, 1));
}

/* True if the core is shared: the next yield then comes after the FEWEST polls. Moves *NOW on. */
static bool yield(struct tw_idle *idle, unsigned fewest, uint64_t *now)
{
    const uint64_t before = *now;

    sched_yield();
    *now = tw_now();

    const bool shares_core = has_let_another_run(idle, *now - before);

    idle->budget = shares_core ? fewest : tw_min(2 * idle->budget, MOST_POLLS);
    idle->polls_left = idle->budget;
    return shares_core;
}

static void yield_unless_paused(struct tw_idle *idle, unsigned fewest)
{
    uint64_t now = tw_now();

    if (tw_yields_are_paused(now))
        idle->polls_left = FIRST_POLLS;
    else if (yield(idle, fewest, &now))
        tw_siblings_watch(&idle->siblings, now);
}

TW_NOINLINE void tw_idle_yield(struct tw_idle *idle)
{
    idle->polls_left = idle->budget;
    if (may_yield(idle))
        yield_unless_paused(idle, FEWEST_POLLS);
}

/* Threads often share a core, so each starts out by finding out whether it does. */
static _Thread_local struct tw_idle thread = {.budget = FEWEST_THREAD_POLLS,
                                              .polls_left = FEWEST_THREAD_POLLS};

void tw_idle_note_thread_poll(unsigned work)
{
    if (tw_idle_should_yield(&thread, work))
        yield_unless_paused(&thread, FEWEST_THREAD_POLLS);
}

int tw_idle_yield_if_due(void)
{
    if (tw_idle_should_yield(&thread, 0))
        yield(&thread, FEWEST_THREAD_POLLS, &(uint64_t){tw_now()});
    return 0;
}
