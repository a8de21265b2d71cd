/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives the core away when polling finds nothing, and sooner when others want it. */
#pragma once

#include "base/compiler.h"
#include "base/oversubscription.h"

#include <pthread.h>
#include <stdbool.h>

struct tw_idle {
    unsigned polls;
    unsigned budget;
    struct tw_core_use core_use;
    pthread_t poller;
    bool has_several_pollers;
};

void tw_idle_init(struct tw_idle *idle);
void tw_idle_yield(struct tw_idle *idle);

/* True if it is time to yield. */
TW_INLINE bool tw_idle_note(struct tw_idle *idle, unsigned work)
{
    idle->polls = work ? 0 : idle->polls + 1;
    return tw_unlikely(idle->polls >= idle->budget);
}
