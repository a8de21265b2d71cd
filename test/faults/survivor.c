/* SPDX-License-Identifier: BSD-3-Clause */
/* What rank 0 does in the cases where it loses its peer. */

#include "test/faults/survivor.h"

#include <unistd.h>

enum {
    FRESH_TAG = 1000,
    LENGTH = 1 << 20,
};

void survivor_hang_up(struct tw_node *node)
{
    close(node->socket);
    node->socket = -1;
}

void survivor_await_failure(struct tw_node *node)
{
    while (node->failures == 0) {
        uct_ep_check(node->ep, 0, NULL);
        tw_node_poll(node, "the error handler");
    }
}

void survivor_require_recovery(struct tw_node *node)
{
    struct tw_request late = {.call = TW_EAGER_SHORT, .buffer = tw_buffer_create(node, 8, 0)};
    struct tw_posted posted;

    tw_require(tw_request_try(node, &late) != UCS_OK);
    tw_node_settle(node);
    uct_ep_destroy(node->ep);
    tw_require_ok(tw_node_connect(node, &node->address, &node->ep));
    tw_posted_start(node, &posted, FRESH_TAG, TW_EXACT, LENGTH);
    tw_node_send(node, TW_RNDV_ZCOPY, FRESH_TAG, LENGTH);
    tw_posted_expect(node, &posted, FRESH_TAG, LENGTH);
    tw_node_wait(node, uct_iface_flush(node->uct.iface, 0, NULL) == UCS_OK);
    tw_require(node->failures == 1);
}
