/* SPDX-License-Identifier: BSD-3-Clause */
/* Judges when UCP's queues are deep enough for the front to take over. */
#include "front/depth.h"

#include "front/lock.h"
#include "front/messages.h"

/* So many samples must wait at once before receives are held. */
#define SAMPLES_PER_DEPTH 3

/* Indexing fewer messages does not pay. Each time in a row that it happens, it takes a sample more.
 */
#define FEW_MESSAGES        64
#define MAX_SMALL_INDEXINGS 5

/*
 * Under a full mask, only indexing shows how long UCP's list is. It paid if the sample would have
 * passed LONG_SEARCH messages there. If not, twice as many samples pass before the next attempt, up
 * to MAX_PATIENCE or the number of messages, so that the attempts cost each call little.
 */
#define LONG_SEARCH    16
#define FIRST_PATIENCE 16
#define MAX_PATIENCE   256

/* Two tags in one list are a sign of a long list. This many such samples use up any patience. */
#define COLLISIONS_TO_INDEX 4

/* A deep queue often comes back. For this many indexed messages, one later call is watched for it.
 */
#define MESSAGES_PER_WATCHED_CALL 32

static size_t least_gap(const struct tw_front *front)
{
    return tw_max(front->settings.depth / SAMPLES_PER_DEPTH, 1);
}

/* The calls before the next sample. A fixed number could stay in step with a program's loop. */
static long calls_to_skip(struct tw_front *front)
{
    front->random = front->random * 1664525 + 1013904223;
    return (long)(least_gap(front) - 1 + (front->random * least_gap(front) >> 32));
}

static bool watches_every_call(const struct tw_front *front)
{
    return front->settings.counts || front->wants_gate_closed ||
           (front->watched_calls && !front->index.count);
}

void tw_front_depth_init(struct tw_front *front)
{
    front->full_patience = FIRST_PATIENCE;
    tw_front_plan_receive_sample(front);
    tw_front_plan_probe_sample(front);
}

size_t tw_front_plan_receive_sample(struct tw_front *front)
{
    const size_t stands_for = front->next_sample_stands_for;
    const bool samples_all =
        front->early_receives || front->load >= tw_front_limit(front) || watches_every_call(front);

    front->next_sample_stands_for = samples_all ? 1 : least_gap(front);
    __atomic_store_n(&front->receives_until_sample, samples_all ? 0 : calls_to_skip(front),
                     __ATOMIC_RELAXED);
    return stands_for;
}

void tw_front_plan_probe_sample(struct tw_front *front)
{
    const long gap = watches_every_call(front) ? 0 : calls_to_skip(front);

    __atomic_store_n(&front->probes_until_sample, gap, __ATOMIC_RELAXED);
}

static bool collide(ucp_tag_t tag, ucp_tag_t other)
{
    return tag != other && tw_front_list_of(tag) == tw_front_list_of(other);
}

/* UCP searches from the oldest message, so a call that matches that one costs nothing. */
static bool is_being_searched(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask)
{
    ucp_tag_recv_info_t oldest;

    if (!tw_ucp.tag_probe_nb(front->worker, 0, 0, false, &oldest) ||
        !((oldest.sender_tag ^ tag) & mask))
        return false;
    if (mask != UINT64_MAX)
        return ++front->partial_searches > front->small_indexings;
    if (collide(tag, oldest.sender_tag) || collide(tag, front->searched_tag))
        front->full_searches += front->full_patience / COLLISIONS_TO_INDEX;
    front->searched_tag = tag;
    return ++front->full_searches > front->full_patience;
}

/* How many of the COUNT messages that were indexed last UCP would have passed to find TAG. */
static size_t search_length(const struct tw_front *front, size_t count, ucp_tag_t tag)
{
    size_t length = 0;

    for (size_t i = front->index.end - count;
         i < front->index.end && front->index.entries[i].tag != tag; i++)
        length += collide(tag, front->index.entries[i].tag);
    return length;
}

void tw_front_sample_unexpected(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask)
{
    front->wants_gate_closed = false;
    front->watched_calls -= front->watched_calls && !front->index.count;
    if (!(front->settings.counts || is_being_searched(front, tag, mask)) ||
        !tw_front_close_gate(front))
        return;

    const size_t count = tw_front_index_all(front);

    front->partial_searches = front->full_searches = 0;
    if (mask != UINT64_MAX) {
        front->small_indexings =
            count < FEW_MESSAGES ? tw_min(front->small_indexings + 1, MAX_SMALL_INDEXINGS) : 0;
    } else if (search_length(front, count, tag) >= LONG_SEARCH) {
        front->full_patience = 0;
    } else {
        front->full_patience = tw_min(2 * front->full_patience + 1, tw_max(count, MAX_PATIENCE));
        return;
    }
    front->watched_calls = tw_max(front->watched_calls, count / MESSAGES_PER_WATCHED_CALL);
}
