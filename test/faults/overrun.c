/* SPDX-License-Identifier: BSD-3-Clause */
/* Rank 0's CQ overruns. Both ranks hear of it, and the posted buffer stays as it was. */

#include "test/faults/full_cq.h"
#include "test/faults/survivor.h"

static void overrun_by(struct tw_node *node, enum tw_call call, size_t length)
{
    struct tw_request send = {.call = call, .buffer = tw_buffer_create(node, length, 1), .tag = 1};
    struct tw_posted posted;

    tw_node_send(node, TW_EAGER_SHORT, 0, 0);
    tw_node_take(node, TW_ARRIVED_EAGER);
    tw_node_flush(node, node->ep);
    tw_posted_start(node, &posted, 1, TW_EXACT, 1 << 20);
    tw_node_barrier(node);
    tw_node_settle(node);
    if (node->rank == 0)
        receive_cq_fill(node->uct.iface);
    tw_node_barrier_without_progress(node);
    if (node->rank == 1)
        tw_request_start(node, &send);
    tw_node_wait(node, node->failures > 0 || (node->rank == 1 && uct_ep_check(node->ep, 0, NULL)));
    tw_node_barrier(node);

    tw_require(node->failures == 1);
    tw_require(!posted.consumed && tw_buffer_received(posted.buffer, 0, 0));
    survivor_hang_up(node);
}

static void overrun_by_a_short_message(struct tw_node *node)
{
    overrun_by(node, TW_EAGER_SHORT, 8);
}

static void overrun_by_a_long_message(struct tw_node *node)
{
    overrun_by(node, TW_EAGER_BCOPY, 6000);
}

static void overrun_by_a_rendezvous(struct tw_node *node)
{
    overrun_by(node, TW_RNDV_ZCOPY, 1 << 20);
}

/* A sender that matched for its target would fill the buffer before the target found no room. */
#define OVERRUN(function)                                                                          \
    TW_CASE_PRINTING(function, "has failed: a completion queue overran",                           \
                     .settings = "CROSS_MEMORY=n;TIMEOUT=1s")

const struct tw_case tw_overrun_cases[] = {
    OVERRUN(overrun_by_a_short_message),
    OVERRUN(overrun_by_a_long_message),
    OVERRUN(overrun_by_a_rendezvous),
    {.trial = {0}},
};
