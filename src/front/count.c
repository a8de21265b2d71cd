/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts a receive, and the first reason why it cannot be offloaded. */
#include "front/receive.h"

/* MPICH leaves these two bits of the tag out of every mask. */
#define MPICH_ERROR_BITS UINT64_C(0x60000000)

static uint64_t *find_cause(const struct tw_front_post *post, bool is_late, bool is_held)
{
    struct tw_front_counters *counters = &post->front->counters;
    const struct tw_front_settings *settings = &post->front->settings;
    const size_t element = tw_front_datatype_of(post->param) >> UCP_DATATYPE_SHIFT;

    if (is_late)
        return &counters->late;
    if (is_held)
        return &counters->held;
    if (tw_front_datatype_class(post->param) != UCP_DATATYPE_CONTIG)
        return &counters->not_contiguous;
    if (~post->mask & settings->sender_mask)
        return &counters->any_source;
    return post->count * element < settings->offload_threshold ? &counters->small : NULL;
}

static void count(struct tw_front_counters *counters, ucp_tag_t mask)
{
    counters->receives++;
    counters->wildcards += (mask | MPICH_ERROR_BITS) != UINT64_MAX;
}

void tw_front_count_matched_probe(struct tw_front *front, ucp_tag_t mask, size_t length)
{
    count(&front->counters, mask);
    front->counters.probed++;
    front->counters.bytes += length;
}

void tw_front_count_receive(const struct tw_front_post *post, bool is_late, bool is_held)
{
    uint64_t *cause = find_cause(post, is_late, is_held);

    count(&post->front->counters, post->mask);
    if (cause)
        ++*cause;
}
