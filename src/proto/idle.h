/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives the core away when polling finds nothing, and sooner when others want it. */
#pragma once

#include "base/compiler.h"
#include "base/oversubscription.h"
#include "proto/siblings.h"

#include <pthread.h>
#include <stdbool.h>

struct tw_idle {
    unsigned budget;     /* empty polls in a row before a yield */
    unsigned polls_left; /* of those */
    struct tw_siblings siblings;
    struct tw_core_use core_use;
    pthread_t poller; /* the thread that last wanted to yield */
    bool is_under_lock;
    /* If set, it is called in place of the first yield under a lock. The caller then yields. */
    void (*hand_over)(void *argument);
    void *argument;
};

void tw_idle_init(struct tw_idle *idle);
void tw_idle_yield(struct tw_idle *idle);

/* For whoever has taken the yielding over: notes this thread's poll, and yields when it is time. */
void tw_idle_note_thread_poll(unsigned work);

/* Replaces sched_yield for a caller that would yield after every poll. It never pauses. */
int tw_idle_yield_if_due(void);

/* Notes a poll that found so much WORK. True if it is time to yield. */
TW_INLINE bool tw_idle_should_yield(struct tw_idle *idle, unsigned work)
{
    if (work == 0)
        return tw_unlikely(--idle->polls_left == 0);
    idle->polls_left = idle->budget;
    idle->siblings.has_seen_progress = true;
    return false;
}
