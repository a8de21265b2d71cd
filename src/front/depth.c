/* SPDX-License-Identifier: BSD-3-Clause */
/* Judges when UCP's queues are deep enough for the front to take over. */
#include "front/depth.h"

#include "front/lock.h"
#include "front/messages.h"

/* So many samples must wait at once before receives are held. */
#define SAMPLES_PER_DEPTH 3

/*
 * Indexing fewer messages does not pay. After each such attempt twice as many samples pass before
 * the next, unless two in a row find the same oldest message, which is likely in a deep queue.
 */
#define FEW_MESSAGES 64
#define MAX_DOUBT    31

/*
 * Under a full mask, only indexing shows how long UCP's lists are. If the sample's list was short,
 * twice as many samples pass before the next attempt, up to MAX_PATIENCE. So do at least as many as
 * there were messages, so that the attempts cost each call little.
 */
#define FIRST_PATIENCE 16
#define MAX_PATIENCE   256

/*
 * Two tags in one list are a sign of a long list, unless that is as rare as chance makes it. Each
 * such sample counts for this many that show none, and the fourth in quick succession is enough.
 */
#define COLLISION_WEIGHT 64
#define MANY_COLLISIONS  (3 * COLLISION_WEIGHT)

/* The tags of so few messages have enough bits in common to tell that most calls miss them. */
#define FEW_STRAYS 8

/* A deep queue often comes back. For this many indexed messages, one later call is watched. */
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
    ucp_tag_message_h message = tw_ucp.tag_probe_nb(front->worker, 0, 0, false, &oldest);

    if (!message || !((oldest.sender_tag ^ tag) & mask))
        return false;

    /* UCP reuses a message's memory, so the handle alone says too little. */
    const uint64_t identity = (uintptr_t)message ^ tw_key_hash(oldest.sender_tag);
    const size_t doubt = identity == front->passed_message ? 0 : front->doubt;

    front->passed_message = identity;
    if (mask != UINT64_MAX)
        return ++front->partial_searches > doubt;
    if (collide(tag, oldest.sender_tag) || collide(tag, front->searched_tag))
        front->collisions += COLLISION_WEIGHT;
    else if (front->collisions)
        front->collisions--;
    front->searched_tag = tag;
    return ++front->full_searches > front->full_patience ||
           front->collisions > MANY_COLLISIONS + doubt * COLLISION_WEIGHT;
}

/* How many of the COUNT messages that were indexed last shared UCP's list with TAG. */
static size_t list_length(const struct tw_front *front, size_t count, ucp_tag_t tag)
{
    size_t length = 0;

    for (size_t i = front->index.end - count;
         i < front->index.end && length < front->settings.depth; i++)
        length += collide(tag, front->index.entries[i].tag);
    return length;
}

/* This holds until the gate closes, since no message is indexed before that. */
static void summarise_index(struct tw_front *front)
{
    struct tw_unexpected *index = &front->index;
    ucp_tag_t ones = UINT64_MAX, zeros = UINT64_MAX;

    if (index->count < index->end)
        tw_unexpected_make_room(index); /* closes the holes */
    for (size_t i = 0; i < index->end; i++) {
        ones &= index->entries[i].tag;
        zeros &= ~index->entries[i].tag;
    }
    atomic_store_explicit(&front->indexed_ones, ones, memory_order_relaxed);
    atomic_store_explicit(&front->indexed_zeros, zeros, memory_order_relaxed);
}

void tw_front_sample_unexpected(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask)
{
    front->wants_gate_closed = false;
    front->watched_calls -= front->watched_calls && !front->index.count;
    if (front->index.count && front->index.count <= FEW_STRAYS)
        summarise_index(front);
    if (!(front->settings.counts || is_being_searched(front, tag, mask)) ||
        !tw_front_close_gate(front))
        return;

    const size_t count = tw_front_index_all(front);

    const bool is_hashed = mask == UINT64_MAX;
    const bool has_paid =
        is_hashed ? list_length(front, count, tag) == front->settings.depth : count >= FEW_MESSAGES;

    front->partial_searches = front->full_searches = front->collisions = 0;
    front->doubt = has_paid ? 0 : tw_min(2 * front->doubt + 1, MAX_DOUBT);
    if (is_hashed)
        front->full_patience =
            has_paid ? 0 : tw_max(count, tw_min(2 * front->full_patience + 1, MAX_PATIENCE));
    if (has_paid)
        front->watched_calls = tw_max(front->watched_calls, count / MESSAGES_PER_WATCHED_CALL);
}
