/* SPDX-License-Identifier: BSD-3-Clause */
/* Judges when UCP's queues are deep enough for the front to take over. */
#include "front/depth.h"

#include "front/lock.h"
#include "front/messages.h"

/* Indexing fewer messages than this did not pay, so the next time takes more evidence. */
#define FEW_MESSAGES      32
#define SAMPLES_AFTER_FEW 4

/* From a twelfth to a quarter of the depth. A fixed gap could stay in step with a program's loop.
 */
static size_t random_gap(struct tw_front *front)
{
    const size_t least = front->settings.depth / 12;

    front->random = front->random * 1664525 + 1013904223;
    return tw_max(least + ((uint64_t)front->random * (2 * least + 1) >> 32), 1);
}

static bool watches_every_call(const struct tw_front *front)
{
    return front->settings.counts || front->wants_gate_closed;
}

void tw_front_depth_init(struct tw_front *front)
{
    tw_front_plan_receive_sample(front);
    tw_front_plan_probe_sample(front);
}

size_t tw_front_plan_receive_sample(struct tw_front *front)
{
    const size_t gap = front->sample_gap;
    const bool is_deep = front->wary_receives || front->load >= tw_front_limit(front);

    front->sample_gap = is_deep || watches_every_call(front) ? 1 : random_gap(front);
    atomic_store_explicit(&front->receives_until_sample, (long)front->sample_gap,
                          memory_order_relaxed);
    return gap;
}

void tw_front_plan_probe_sample(struct tw_front *front)
{
    atomic_store_explicit(&front->probes_until_sample,
                          watches_every_call(front) ? 1 : (long)random_gap(front),
                          memory_order_relaxed);
}

/* UCP searches from the oldest message, so a call that matches that one costs nothing. */
static bool is_being_searched(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask)
{
    ucp_tag_recv_info_t oldest;

    if (!tw_ucp.tag_probe_nb(front->worker, 0, 0, false, &oldest) ||
        !((oldest.sender_tag ^ tag) & mask))
        return false;
    front->evidence += (long)tw_front_weight(mask);
    return front->evidence >= TW_FRONT_PARTIAL_WEIGHT;
}

void tw_front_sample_unexpected(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask)
{
    front->wants_gate_closed = false;
    if (!(front->settings.counts || is_being_searched(front, tag, mask)) ||
        !tw_front_close_gate(front))
        return;

    const bool were_few = tw_front_index_all(front) < FEW_MESSAGES;

    front->evidence = were_few ? (1 - SAMPLES_AFTER_FEW) * TW_FRONT_PARTIAL_WEIGHT : 0;
}
