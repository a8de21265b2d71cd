/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks the scheduler whether ranks outnumber cores. It knows that whatever launched them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

/* What a thread or process had used by some time. It starts zeroed. */
struct tw_core_use {
    uint64_t time;
    uint64_t cpu_time;
    long preemptions;
    long sleeps;
};

/*
 * Whether, since the call that last updated USE, more than RANKS have been taking turns on the core
 * of WHO, which is RUSAGE_THREAD or RUSAGE_SELF.
 */
bool tw_is_oversubscribed(struct tw_core_use *use, int who, unsigned ranks);
