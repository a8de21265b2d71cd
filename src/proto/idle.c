/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives the core away when polling finds nothing, and sooner when others want it. */

#include "proto/idle.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/resource.h>

#define FEWEST_POLLS 4
#define MOST_POLLS   2048

/* A yield that takes longer than this may have let another process run. */
#define LONE_YIELD TW_MICROSECOND
/* And this one has. */
#define SHARED_YIELD (50 * TW_MICROSECOND)

void tw_idle_init(struct tw_idle *idle)
{
    *idle = (struct tw_idle){.budget = MOST_POLLS};
}

/* Threads poll under their caller's spin lock, which the others would spin on during a yield. */
static bool may_yield(struct tw_idle *idle)
{
    const pthread_t self = pthread_self();

    if (idle->poller && !pthread_equal(idle->poller, self))
        idle->has_several_pollers = true;
    idle->poller = self;
    return !idle->has_several_pollers;
}

/* On a busy host even a lone yield is slow, and yielding for that would only add to the latency. */
static bool has_switched(struct tw_idle *idle)
{
    struct rusage usage;
    const long before = idle->switches;

    getrusage(RUSAGE_THREAD, &usage);
    idle->switches = usage.ru_nivcsw;
    return idle->switches != before;
}

/* The scheduler knows whether ranks outnumber cores, whatever launched them. */
TW_NOINLINE void tw_idle_yield(struct tw_idle *idle)
{
    idle->polls = 0;
    if (!may_yield(idle))
        return;

    const uint64_t before = tw_now();

    sched_yield();

    const uint64_t time = tw_now() - before;

    idle->budget = time > SHARED_YIELD || (time > LONE_YIELD && has_switched(idle))
                       ? FEWEST_POLLS
                       : tw_min(2 * idle->budget, MOST_POLLS);
}
