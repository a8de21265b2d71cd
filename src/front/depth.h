/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Judges when UCP's queues are deep enough for the front to take over. The answers decide only how
 * fast matching is, never what matches.
 *
 * UCP does not tell its depths, and watching every call would cost too much. So the front samples
 * about one call in 48. Until it completes, a sampled receive adds to the load, for itself and for
 * the calls that were not sampled. It weighs little if UCP's hash puts it in a short list.
 */
#pragma once

#include "front/front.h"

/*
 * The weight of a receive under a partial mask, or in a long list. Any other weighs 1, so evenly
 * spread tags stay with UCP until each of its lists is as deep as the limit. Up to there, walking
 * them is quicker than holding.
 */
#define TW_FRONT_HEAVY TW_FRONT_HASHED_LISTS

/*
 * Samples fall unevenly, so a list is long only at this many times the mean, on top of the limit.
 */
#define TW_FRONT_UNEVENNESS 4

/* A sample takes a shared worker's lock. While they find nothing, it gets this many times fewer. */
#define TW_FRONT_SHARED_RARITY 6

/* After a deep queue was searched, this many receives get a lower limit. */
#define TW_FRONT_EARLY_RECEIVES 256
#define TW_FRONT_EARLY_DEPTH    8

/* The list in which UCX 1.13 to 1.22 keep a tag under a full mask. */
TW_INLINE unsigned tw_front_list_of(ucp_tag_t tag)
{
    return (uint32_t)tag % 1021 ^ (uint32_t)(tag >> 32) % 1021;
}

TW_INLINE size_t tw_front_usual_limit(const struct tw_front *front)
{
    return front->settings.depth * TW_FRONT_HEAVY;
}

/* The load from which receives are held. */
TW_INLINE size_t tw_front_limit(const struct tw_front *front)
{
    return front->early_receives
               ? tw_min(front->settings.depth, TW_FRONT_EARLY_DEPTH) * TW_FRONT_HEAVY
               : tw_front_usual_limit(front);
}

/* Adds a receive that stands for RECEIVES to the estimates. */
TW_INLINE void tw_front_add_share(struct tw_front *front, struct tw_front_share *share,
                                  ucp_tag_t tag, ucp_tag_t mask, size_t receives)
{
    const bool is_hashed = mask == UINT64_MAX;
    size_t *depth = &front->list_depths[is_hashed ? tw_front_list_of(tag) : TW_FRONT_HASHED_LISTS];
    const bool is_light =
        is_hashed &&
        *depth * TW_FRONT_HEAVY < tw_front_limit(front) + TW_FRONT_UNEVENNESS * front->depth;

    *share =
        (struct tw_front_share){is_light ? receives : receives * TW_FRONT_HEAVY, receives, depth};
    front->load += share->load;
    front->depth += receives;
    *depth += receives;
}

TW_INLINE void tw_front_remove_share(struct tw_front *front, const struct tw_front_share *share)
{
    front->load -= share->load;
    front->depth -= share->receives;
    *share->list_depth -= share->receives;
}

/*
 * A message has gone to a held receive that was not the oldest. It walked past all the receives in
 * UCP first, so fewer are left there if the queue fills again soon.
 */
TW_INLINE void tw_front_note_search(struct tw_front *front)
{
    if (front->load >= tw_front_usual_limit(front))
        front->early_receives = TW_FRONT_EARLY_RECEIVES;
}

/* Counts a receive that the front is about to hold or to sample. */
TW_INLINE void tw_front_note_receive(struct tw_front *front)
{
    if (front->early_receives && front->load < tw_front_usual_limit(front))
        front->early_receives--;
}

/* The index has just become empty. */
TW_INLINE void tw_front_note_empty_index(struct tw_front *front)
{
    if (front->watched_calls) {
        __atomic_store_n(&front->receives_until_sample, 0, __ATOMIC_RELAXED);
        __atomic_store_n(&front->probes_until_sample, 0, __ATOMIC_RELAXED);
    }
}

/* A sample has shown no sign of a deep queue. A countdown of 0 wants the next call in any case. */
TW_INLINE void tw_front_put_off_sample(struct tw_front *front, long *countdown)
{
    const long left = __atomic_load_n(countdown, __ATOMIC_RELAXED);

    if (front->worker_if_shared && left > 0)
        __atomic_store_n(countdown, left + (TW_FRONT_SHARED_RARITY - 1) * front->settings.depth / 2,
                         __ATOMIC_RELAXED);
}

void tw_front_depth_init(struct tw_front *front);

/* After a sample: chooses the next. The first returns how many receives this one stands for. */
size_t tw_front_plan_receive_sample(struct tw_front *front);
void tw_front_plan_probe_sample(struct tw_front *front);

/* For a sampled receive or probe: indexes UCP's unexpected messages if they are being searched. */
void tw_front_sample_unexpected(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask);
