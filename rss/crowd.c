/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells whether the process is one of many that take turns on a core. */

#include "rss/crowd.h"

#include "base/clock.h"

#include <sys/resource.h>

/* A crowd has more than so many to a core. */
#define CROWD 4

static uint64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * TW_SECOND + time.tv_usec * TW_MICROSECOND;
}

bool tw_rss_crowd_check(struct tw_rss_crowd *crowd)
{
    const struct tw_rss_crowd last = *crowd;
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    *crowd = (struct tw_rss_crowd){
        .time = tw_now(),
        .cpu_time = nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
        .preemptions = usage.ru_nivcsw,
        .sleeps = usage.ru_nvcsw,
    };
    return crowd->preemptions - last.preemptions > crowd->sleeps - last.sleeps &&
           (crowd->cpu_time - last.cpu_time) * CROWD < crowd->time - last.time;
}
