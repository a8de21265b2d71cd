/* SPDX-License-Identifier: BSD-3-Clause */
/* Truncation, and cancelling while messages arrive. */

#include "cases.h"
#include "cli/check/features.h"

/* The guard behind each buffer shows a byte too many, and the message after it must be whole. */
static void truncate_one(struct tw_node *node, enum tw_call call, size_t length, size_t room)
{
    struct tw_posted small;
    struct tw_posted next;

    if (node->rank == 0) {
        tw_node_barrier(node);
        tw_node_send(node, call, 1, length);
        tw_node_send(node, call, 2, length);
        return;
    }
    tw_posted_start(node, &small, 1, TW_EXACT, room);
    tw_posted_start(node, &next, 2, TW_EXACT, length);
    tw_node_barrier(node);
    tw_require_status(tw_posted_finish(node, &small), UCS_ERR_MESSAGE_TRUNCATED);
    tw_require(small.tag == 1);
    tw_posted_expect(node, &next, 2, length);
}

static void truncation(struct tw_node *node)
{
    for (enum tw_call call = TW_EAGER_SHORT; call <= TW_RNDV_ZCOPY; call++) {
        tw_for_each_length (length, node, call) {
            if (length > 0) {
                truncate_one(node, call, length, length - 1);
                truncate_one(node, call, length, length / 64);
            }
        }
    }
}

/* Either the cancel wins and the message is unexpected, or the receive gets it. Never both. */
static void cancel_against_arrival(struct tw_node *node)
{
    enum {
        ROUNDS = 300,
        LENGTH = 1500
    };
    struct tw_posted posted;

    for (uct_tag_t tag = 0; tag < ROUNDS; tag++) {
        if (node->rank == 0) {
            tw_node_barrier(node);
            tw_node_send(node, TW_EAGER_BCOPY, tag, LENGTH);
            if (tag % 3 == 0)
                tw_node_barrier(node);
            continue;
        }
        tw_posted_start(node, &posted, tag, TW_EXACT, LENGTH);
        uct_worker_progress(node->uct.worker);
        tw_node_barrier_without_progress(node);
        if (tag % 3 == 0)
            tw_node_barrier_without_progress(node);
        tw_require_ok(uct_iface_tag_recv_cancel(node->uct.iface, &posted.context, false));
        if (tw_posted_finish(node, &posted) != UCS_ERR_CANCELED) {
            tw_posted_expect(node, &posted, tag, LENGTH);
            continue;
        }
        tw_require(tw_node_take(node, TW_ARRIVED_EAGER)->tag == tag);
        tw_require(tw_buffer_received(posted.buffer, 0, 0));
    }
}

/* Cancelled entries, in the list and behind it, leave the others in order. */
static void cancel_among_overflow(struct tw_node *node)
{
    enum {
        RECEIVES = 30,
        TAG = 3
    };
    struct tw_posted posted[RECEIVES];

    for (size_t i = 0; node->rank == 1 && i < RECEIVES; i++)
        tw_posted_start(node, &posted[i], TAG, TW_EXACT, 2048);
    for (size_t i = 0; node->rank == 1 && i < RECEIVES; i += 3)
        tw_require_ok(uct_iface_tag_recv_cancel(node->uct.iface, &posted[i].context, i % 2));
    tw_node_barrier(node);
    for (size_t i = 0; i < RECEIVES; i++) {
        if (i % 3 && node->rank == 0)
            tw_node_send(node, TW_EAGER_BCOPY, TAG, 100 + i);
        else if (i % 3)
            tw_posted_expect(node, &posted[i], TAG, 100 + i);
    }
    for (size_t i = 0; node->rank == 1 && i < RECEIVES; i += 3) {
        if (i % 2)
            tw_require(!posted[i].done);
        else
            tw_require_status(tw_posted_finish(node, &posted[i]), UCS_ERR_CANCELED);
    }
}

/* The NIC's count of unexpected messages has 16 bits. Matching must go on after it wraps. */
static void match_after_many_unexpected(struct tw_node *node)
{
    enum {
        UNEXPECTED = 70000,
        TAG = UNEXPECTED
    };
    struct tw_queued flood;
    struct tw_posted posted;

    if (node->rank == 0) {
        tw_queued_add(&flood, node, node->ep, 0, UNEXPECTED);
        tw_node_barrier(node);
        tw_node_send(node, TW_EAGER_BCOPY, TAG, 2000);
        return;
    }
    tw_node_take_in_order(node, UNEXPECTED);
    tw_posted_start(node, &posted, TAG, TW_EXACT, 2000);
    tw_node_barrier(node);
    tw_posted_expect(node, &posted, TAG, 2000);
}

/* UCP sends acknowledgements and requests as active messages, between tagged ones. */
static void one_order_for_all_messages(struct tw_node *node)
{
    static const struct {
        enum tw_call call;
        enum tw_arrival_kind kind;
    } kinds[] = {
        {TW_EAGER_BCOPY, TW_ARRIVED_EAGER}, {TW_AM_SHORT, TW_ARRIVED_AM},
        {TW_RNDV_REQUEST, TW_ARRIVED_RNDV}, {TW_EAGER_SHORT, TW_ARRIVED_EAGER},
        {TW_AM_BCOPY, TW_ARRIVED_AM},
    };

    for (unsigned i = 0; i < 5000; i++) {
        size_t which = (i + i / 7) % TW_COUNT(kinds);

        if (node->rank == 0)
            tw_node_send(node, kinds[which].call, i, 24);
        else
            tw_require(tw_pattern_holds(tw_node_take(node, kinds[which].kind)->data, 24, i));
    }
}

/* Both ranks have many rendezvous open at once, which the receives take in reverse. */
static void crossing_rendezvous(struct tw_node *node)
{
    enum {
        COUNT = 200,
        LENGTH = 20000
    };
    static struct tw_posted posted[COUNT];
    static struct tw_request sends[COUNT];

    for (size_t i = COUNT; i-- > 0;)
        tw_posted_start(node, &posted[i], i, TW_EXACT, LENGTH);
    tw_node_barrier(node);
    for (size_t i = 0; i < COUNT; i++) {
        sends[i] = (struct tw_request){
            .call = TW_RNDV_ZCOPY, .buffer = tw_buffer_create(node, LENGTH, i), .tag = i};
        tw_request_start(node, &sends[i]);
    }
    for (size_t i = 0; i < COUNT; i++) {
        tw_require_ok(tw_request_finish(node, &sends[i]));
        tw_posted_expect(node, &posted[i], i, LENGTH);
    }
}

const struct tw_case tw_matching_cases[] = {
    TW_CASE(truncation, .proof = "nic_matched"),
    TW_CASE(truncation, .settings = "CROSS_MEMORY=n"),
    TW_CASE(cancel_against_arrival),
    TW_CASE(cancel_against_arrival, .settings = "CROSS_MEMORY=n"),
    TW_CASE(cancel_among_overflow, .settings = "TM_LIST_SIZE=7", .proof = "nic_matched"),
    TW_CASE(tw_check_overflow, .settings = "TM_LIST_SIZE=1", .proof = "nic_matched"),
    TW_CASE(tw_check_overflow, .settings = "TM_LIST_SIZE=0", .proof = "host_matched"),
    TW_CASE(cancel_among_overflow, .settings = "TM_LIST_SIZE=0", .proof = "host_matched"),
    TW_CASE(truncation, .settings = "TM_LIST_SIZE=0", .proof = "host_matched"),
    TW_CASE(match_after_many_unexpected, .proof = "nic_matched"),
    TW_CASE(one_order_for_all_messages),
    TW_CASE(one_order_for_all_messages, .settings = "NUM_DCI=1;WINDOW=1"),
    TW_CASE(crossing_rendezvous, .proof = "rndv_offloaded"),
    TW_CASE(crossing_rendezvous, .settings = "CROSS_MEMORY=n"),
    TW_CASE(crossing_rendezvous, .settings = "NUM_DCI=1;WINDOW=1;TM_LIST_SIZE=1"),
    TW_CASE(crossing_rendezvous, .sleeps = true),
    {.trial = {0}},
};
