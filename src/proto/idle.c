/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives the core away when polling finds nothing, and sooner when others want it. */

#include "proto/idle.h"

#include "base/clock.h"

#include <sched.h>

#define FEWEST_POLLS 4
#define FIRST_POLLS  2048
#define MOST_POLLS   16384 /* a yield then adds under 1% to a loop that only polls */

/* While other threads are busy, once in each interval it polls so often without a yield. */
#define POLLS_FOR_A_SLICE (1 << 20)
#define LOOK_INTERVAL     (100 * TW_MILLISECOND)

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

    idle->is_under_lock |= idle->hand_over || (idle->poller && !pthread_equal(idle->poller, self));
    if (idle->hand_over)
        idle->hand_over(idle->argument);
    idle->hand_over = NULL;
    idle->poller = self;
    return !idle->is_under_lock;
}

/* On a busy host even a yield that finds nobody waiting is slow, so the time alone may not tell. */
static bool has_let_another_run(struct tw_idle *idle, uint64_t time)
{
    return time > SHARED_YIELD ||
           (time > LONE_YIELD && tw_is_oversubscribed(&idle->core_use, RUSAGE_THREAD, 1));
}

/* True if another thread or process has run meanwhile. */
static bool yield(struct tw_idle *idle)
{
    const uint64_t before = tw_now();

    sched_yield();

    const bool shares_core = has_let_another_run(idle, tw_now() - before);

    idle->budget = shares_core ? FEWEST_POLLS : tw_min(2 * idle->budget, MOST_POLLS);
    idle->polls_left = idle->budget;
    return shares_core;
}

/* Whether the process's other threads have been busy, beside this one. It seldom looks. */
static bool has_busy_siblings(struct tw_idle *idle)
{
    const struct tw_cpu_times last = idle->times;

    if (tw_coarse_now() - last.taken_at < LOOK_INTERVAL)
        return false;
    idle->times = (struct tw_cpu_times){tw_coarse_now(), tw_read_clock(CLOCK_THREAD_CPUTIME_ID),
                                        tw_read_clock(CLOCK_PROCESS_CPUTIME_ID)};

    const uint64_t own = idle->times.thread - last.thread;

    return last.taken_at != 0 && idle->times.process - last.process > own + own / 2;
}

/*
 * A thread that never polls may be spinning on the caller's lock. Its only chance is that this one
 * loses the core outside the lock, and for that this one must use up a time slice.
 */
TW_NOINLINE void tw_idle_yield(struct tw_idle *idle)
{
    idle->polls_left = idle->budget;
    if (may_yield(idle) && yield(idle) && has_busy_siblings(idle))
        idle->polls_left = POLLS_FOR_A_SLICE;
}

void tw_idle_note_thread_poll(unsigned work)
{
    /* Threads often share a core, so each starts out by finding out whether it does. */
    static _Thread_local struct tw_idle idle = {.budget = FEWEST_POLLS, .polls_left = FEWEST_POLLS};

    if (tw_idle_should_yield(&idle, work))
        yield(&idle);
}
