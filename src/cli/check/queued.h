/* SPDX-License-Identifier: BSD-3-Clause */
/* A series of sends that goes through an endpoint's pending queue. */
#pragma once

#include "cli/check/request.h"

/* It sends one empty eager message for each tag from request.tag up to, but without, END. */
struct tw_queued {
    uct_pending_req_t pending;
    struct tw_node *node;
    struct tw_request request;
    uct_tag_t end;
};

void tw_queued_add(struct tw_queued *queued, struct tw_node *node, uct_ep_h ep, uct_tag_t first,
                   uct_tag_t end);

static inline bool tw_queued_done(const struct tw_queued *queued)
{
    return queued->request.tag == queued->end;
}

/* Sends such messages from tag 0 on, until the endpoint takes no more. Returns how many it took. */
uct_tag_t tw_node_saturate(struct tw_node *node, uct_ep_h ep);
/* Takes those up to END. */
void tw_node_take_in_order(struct tw_node *node, uct_tag_t end);
