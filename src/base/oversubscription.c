/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks the scheduler whether ranks outnumber cores. */

#include "base/oversubscription.h"

#include "base/clock.h"

static uint64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * TW_SECOND + time.tv_usec * TW_MICROSECOND;
}

bool tw_is_oversubscribed(struct tw_core_use *use, int who, unsigned ranks)
{
    const struct tw_core_use last = *use;
    struct rusage usage;

    getrusage(who, &usage);
    *use = (struct tw_core_use){
        .time = tw_now(),
        .cpu_time = nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
        .preemptions = usage.ru_nivcsw,
        .sleeps = usage.ru_nvcsw,
    };
    /* One that mostly sleeps gets little of its core too, but by its own choice. */
    return use->preemptions - last.preemptions > use->sleeps - last.sleeps &&
           (use->cpu_time - last.cpu_time) * ranks < use->time - last.time;
}
