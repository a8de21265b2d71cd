/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A lock between an object's owner, who takes it all the time, and a rare visitor such as a timer.
 *
 * The owner pays two plain stores. The visitor pays for both sides: by a system call, it makes the
 * owner's core execute the fence that the owner leaves out.
 */
#pragma once

#include "base/compiler.h"
#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

struct tw_guard {
    atomic_bool owner_inside;
    atomic_bool visited; /* the owner must come in through the mutex */
    pthread_mutex_t mutex;
};

/* A guard needs no clean-up. */
int tw_guard_init(struct tw_guard *guard, struct tw_error *error);

/* The slow part of tw_guard_enter: waits for a visit to end. */
void tw_guard_reclaim(struct tw_guard *guard);

/* For the owner. Calls do not nest. */
TW_INLINE void tw_guard_enter(struct tw_guard *guard)
{
    atomic_store_explicit(&guard->owner_inside, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (tw_unlikely(atomic_load_explicit(&guard->visited, memory_order_acquire)))
        tw_guard_reclaim(guard);
}

TW_INLINE void tw_guard_leave(struct tw_guard *guard)
{
    atomic_store_explicit(&guard->owner_inside, false, memory_order_release);
}

/* Never waits: false while the owner is inside. */
bool tw_guard_try_visit(struct tw_guard *guard);
void tw_guard_end_visit(struct tw_guard *guard);

/* For the visitor: whether the owner is waiting to come in. */
static inline bool tw_guard_is_wanted(struct tw_guard *guard)
{
    return atomic_load_explicit(&guard->owner_inside, memory_order_relaxed);
}
