/* SPDX-License-Identifier: BSD-3-Clause */
/* The scenarios for everything but matching. */

#include "base/compiler.h"
#include "cli/check/features.h"
#include "cli/check/posted.h"
#include "cli/check/queued.h"

#include <unistd.h>

void tw_check_active_messages(struct tw_node *node)
{
    for (enum tw_call call = TW_AM_SHORT; call <= TW_AM_ZCOPY; call++) {
        tw_for_each_length (length, node, call) {
            if (node->rank == 0) {
                tw_node_send(node, call, length, length);
                continue;
            }

            const struct tw_arrival *message = tw_node_take(node, TW_ARRIVED_AM);

            tw_require(message->length == length);
            tw_require(tw_pattern_holds(message->data, length, length));
        }
    }
}

/* The blank buffer is on the receiving side; rank 0 makes the call either way. */
static void move(struct tw_node *node, enum tw_call call, size_t length, int receiver)
{
    struct tw_buffer *buffer =
        tw_buffer_create(node, length, node->rank == receiver ? TW_BLANK : length);
    struct tw_remote remote = tw_buffer_share(node, buffer);

    if (node->rank == 0) {
        tw_request_perform(node,
                           (struct tw_request){.call = call, .buffer = buffer, .remote = remote});
        tw_node_flush(node, node->ep);
    }
    tw_node_barrier(node);
    tw_require(tw_pattern_holds(buffer->data, length, length));
}

void tw_check_put(struct tw_node *node)
{
    for (enum tw_call call = TW_PUT_SHORT; call <= TW_PUT_ZCOPY; call++) {
        tw_for_each_length (length, node, call)
            move(node, call, length, 1);
    }
}

void tw_check_get(struct tw_node *node)
{
    for (enum tw_call call = TW_GET_BCOPY; call <= TW_GET_ZCOPY; call++) {
        tw_for_each_length (length, node, call)
            move(node, call, length, 0);
    }
}

void tw_check_pending(struct tw_node *node)
{
    enum {
        RUNS = 10,
        RUN_LENGTH = 100
    };
    struct tw_queued runs[RUNS];
    uct_tag_t total = 0;

    if (node->rank == 1) {
        tw_node_barrier_without_progress(node);
        tw_node_exchange(node, &total, &total, sizeof(total));
        tw_node_take_in_order(node, total);
        return;
    }
    total = tw_node_saturate(node, node->ep);
    for (size_t i = 0; i < RUNS; i++, total += RUN_LENGTH)
        tw_queued_add(&runs[i], node, node->ep, total, total + RUN_LENGTH);
    tw_node_barrier(node);
    tw_node_exchange(node, &(uct_tag_t){total + 1}, &(uct_tag_t){0}, sizeof(total));

    /* A send that competes with the queue must come last. */
    tw_node_send(node, TW_EAGER_SHORT, total, 0);
    tw_require(tw_queued_done(&runs[RUNS - 1]));
}

void tw_check_self_sends(struct tw_node *node)
{
    static const enum tw_call calls[] = {TW_EAGER_SHORT, TW_EAGER_BCOPY, TW_RNDV_ZCOPY};
    struct tw_posted posted;

    uct_ep_destroy(node->ep);
    tw_require_ok(tw_node_connect(node, &node->address, &node->ep));
    for (size_t i = 0; i < TW_COUNT(calls); i++) {
        tw_for_each_length (length, node, calls[i]) {
            tw_posted_start(node, &posted, length, TW_EXACT, length);
            tw_node_send(node, calls[i], length, length);
            tw_posted_expect(node, &posted, length, length);
        }
    }
    tw_node_send(node, TW_AM_BCOPY, 1, 100);
    tw_require(tw_pattern_holds(tw_node_take(node, TW_ARRIVED_AM)->data, 100, 1));
}

/*
 * The receiver must wake, and must not spin. On a busy host each message may come before it has
 * fallen asleep. Its answer then says so by its length, and rounds with longer pauses follow.
 */
void tw_check_wakeups(struct tw_node *node)
{
    enum {
        ROUNDS = 10,
        EXTRA_ROUNDS = 8,
        PAUSE_US = 5000
    };
    bool has_woken = false;

    node->sleeps = true;
    for (int round = 0; round < ROUNDS + (has_woken ? 0 : EXTRA_ROUNDS); round++) {
        if (node->rank == 0) {
            usleep(round < ROUNDS ? PAUSE_US : PAUSE_US << (round + 1 - ROUNDS));
            tw_node_send(node, TW_AM_SHORT, 0, 8);
            has_woken = tw_node_take(node, TW_ARRIVED_AM)->length > 8;
        } else {
            tw_node_take(node, TW_ARRIVED_AM);
            has_woken = node->wakeups > 0;
            tw_node_send(node, TW_AM_SHORT, 0, has_woken ? 16 : 8);
        }
    }
    tw_require(has_woken);
    tw_require(node->rank == 0 || node->wakeups < 20 * ROUNDS);
}
