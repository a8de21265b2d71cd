/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps the threads of a shared worker apart.
 *
 * The front has no lock of its own. UCP runs callbacks under the worker's lock, from almost any
 * call, and a callback may post a receive. A second lock would be taken in both orders, and
 * deadlock. So the front does its work inside a callback, where it has UCP's lock.
 *
 * That is too dear for shallow queues, whose calls pass the front without the lock. The gate counts
 * those calls, and the front takes no message out of UCP while one of them is on its way.
 */
#pragma once

#include "front/front.h"

/*
 * Posts a receive that matches nothing and cancels it. So PARAM's request completes with
 * UCS_ERR_CANCELED, and its callback runs under the worker's lock, before this returns.
 */
void tw_front_post_and_cancel(struct tw_front *front, const ucp_request_param_t *param);

void tw_front_run_in_callback(struct tw_front *front, void (*work)(void *), void *argument);

TW_INLINE void tw_front_run_locked(struct tw_front *front, void (*work)(void *), void *argument)
{
    if (atomic_load_explicit(&front->gate, memory_order_relaxed) & TW_GATE_SHARED)
        tw_front_run_in_callback(front, work, argument);
    else
        work(argument);
}

/* Counts one call down. Threads may lose a count, which only delays the sample. */
TW_INLINE bool tw_front_is_sample(long *countdown)
{
    const long left = __atomic_load_n(countdown, __ATOMIC_RELAXED) - 1;

    __atomic_store_n(countdown, left, __ATOMIC_RELAXED);
    return left < 0;
}

/* Whether a call on a shared worker may go straight to UCP. If so, tw_front_passed must follow. */
TW_INLINE bool tw_front_start_passing(struct tw_front *front, ucp_worker_h worker, long *countdown,
                                      ucp_tag_t tag, ucp_tag_t mask)
{
    if (!tw_front_names(&front->worker_if_shared, worker))
        return false;

    const unsigned gate = atomic_fetch_add(&front->gate, TW_GATE_PASSER);

    if ((tw_likely(!(gate & TW_GATE_STATES)) ||
         (!(gate & TW_GATE_CLOSED) && tw_front_misses_index(front, tag, mask))) &&
        tw_likely(!tw_front_is_sample(countdown)))
        return true;
    front->gate -= TW_GATE_PASSER;
    return false;
}

TW_INLINE void tw_front_passed(struct tw_front *front)
{
    front->gate -= TW_GATE_PASSER;
}

/*
 * Under the lock, before the front holds a receive or indexes a message. False if a call is still
 * passing. The gate stays closed then, so that the next attempt can succeed.
 */
bool tw_front_close_gate(struct tw_front *front);

/* Publishes has_work and STATE, which is 0 or one of TW_GATE_STATES. */
void tw_front_set_gate(struct tw_front *front, unsigned state, bool has_work);

/* Under the lock, at the end of each call: opens the gate if the front has nothing left. */
TW_INLINE void tw_front_update_gate(struct tw_front *front)
{
    const bool has_work = front->held.count || !ucs_list_is_empty(&front->due);
    const bool is_closed = has_work || front->wants_gate_closed || front->settings.counts;
    const unsigned state = is_closed ? TW_GATE_CLOSED : front->index.count ? TW_GATE_INDEXED : 0;

    if (tw_unlikely(has_work != front->has_work || state != (front->gate & TW_GATE_STATES)))
        tw_front_set_gate(front, state, has_work);
}
