/* SPDX-License-Identifier: BSD-3-Clause */
/* A receiver that makes no calls holds its sender back, and neither one's memory grows. */

#include "base/clock.h"
#include "test/faults/cases.h"
#include "test/soak/footprint.h"

/* Long enough for a background thread to take many turns. */
#define STANDSTILL (150 * TW_MILLISECOND)

enum {
    MOST_MESSAGES = 20000,
    MOST_GROWTH = 8192, /* KiB */
};

/* Sends until nothing more has been taken for a while. Returns how many were. */
static uct_tag_t flood(struct tw_node *node, enum tw_call call, size_t length)
{
    struct tw_request send = {.call = call, .buffer = tw_buffer_create(node, length, 1)};

    for (uint64_t last = tw_now(); tw_now() - last < STANDSTILL;) {
        const ucs_status_t status = tw_request_try(node, &send);

        if (status == UCS_OK) {
            tw_require(++send.tag < MOST_MESSAGES);
            last = tw_now();
        } else {
            tw_require_status(status, UCS_ERR_NO_RESOURCE);
            tw_node_poll(node, "a standstill");
        }
    }
    return send.tag;
}

static void flood_and_drain(struct tw_node *node, enum tw_call call)
{
    const size_t length = tw_call_limit(node, call);
    uct_tag_t sent = 0, received = 0;

    tw_node_flush(node, node->ep);
    tw_node_barrier(node);
    const long before = footprint_take().private_kib;
    tw_node_barrier_without_progress(node);
    if (node->rank == 0)
        sent = flood(node, call, length);
    tw_node_barrier_without_progress(node);
    tw_require(footprint_take().private_kib - before <= MOST_GROWTH);

    tw_node_exchange(node, &sent, &received, sizeof(sent));
    for (uct_tag_t tag = 0; tag < received; tag++) {
        const struct tw_arrival *arrival = tw_node_take(node, TW_ARRIVED_EAGER);

        tw_require(arrival->tag == tag && arrival->length == length);
        tw_require(tw_pattern_holds(arrival->data, length, 1));
    }
}

static void flood_of_short_messages(struct tw_node *node)
{
    flood_and_drain(node, TW_EAGER_SHORT);
}

static void flood_of_whole_segments(struct tw_node *node)
{
    flood_and_drain(node, TW_EAGER_BCOPY);
}

const struct tw_case tw_flood_cases[] = {
    TW_CASE(flood_of_short_messages, .proof = "unexpected"),
    TW_CASE(flood_of_whole_segments, .proof = "unexpected"),
    {.trial = {0}},
};
