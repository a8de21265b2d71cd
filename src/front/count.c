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
    if (settings->offload_threshold == SIZE_MAX)
        return &counters->offload_off;
    if (tw_front_datatype_class(post->param) != UCP_DATATYPE_CONTIG)
        return &counters->not_contiguous;
    /* The stub makes the deferring bits part of the sender mask that UCP gets. */
    if (~post->mask & (settings->sender_mask | settings->deferring_bits))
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

bool tw_front_count_receive(const struct tw_front_post *post, bool is_late, bool is_held)
{
    uint64_t *cause = find_cause(post, is_late, is_held);

    count(&post->front->counters, post->mask);
    if (cause)
        ++*cause;
    return !cause && post->front->settings.iface;
}

static size_t count_offloaded(const struct tw_front *front)
{
    return front->settings.plugin->activity_of(front->settings.iface).posted;
}

/* UCP does not tell what it did with a receive, but the iface shows whether it got one more. */
ucs_status_ptr_t tw_front_post_and_count(const struct tw_front_post *post, size_t stands_for)
{
    struct tw_front *front = post->front;
    const size_t offloaded = count_offloaded(front);
    const bool others_stayed_in_ucp = front->waiting > offloaded;
    ucs_status_ptr_t result = tw_front_receive_sample(post, stands_for);

    if (count_offloaded(front) <= offloaded)
        ++*(others_stayed_in_ucp ? &front->counters.behind : &front->counters.unknown_sender);
    return result;
}
