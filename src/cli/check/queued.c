/* SPDX-License-Identifier: BSD-3-Clause */
/* Fills an endpoint, and queues sends behind it. */

#include "cli/check/queued.h"

#include "base/compiler.h"

#define MOST_IN_FLIGHT (1u << 20)

static ucs_status_t send_next(uct_pending_req_t *pending)
{
    struct tw_queued *queued = tw_container_of(pending, struct tw_queued, pending);
    ucs_status_t status = tw_request_try(queued->node, &queued->request);

    if (status != UCS_OK)
        return status;
    queued->request.tag++;
    return tw_queued_done(queued) ? UCS_OK : UCS_INPROGRESS;
}

static struct tw_request empty_message(struct tw_node *node, uct_ep_h ep, uct_tag_t tag)
{
    return (struct tw_request){
        .call = TW_EAGER_SHORT, .ep = ep, .buffer = tw_buffer_create(node, 0, 0), .tag = tag};
}

void tw_queued_add(struct tw_queued *queued, struct tw_node *node, uct_ep_h ep, uct_tag_t first,
                   uct_tag_t end)
{
    *queued = (struct tw_queued){
        .pending.func = send_next,
        .node = node,
        .request = empty_message(node, ep, first),
        .end = end,
    };
    tw_require_ok(uct_ep_pending_add(ep, &queued->pending, 0));
}

uct_tag_t tw_node_saturate(struct tw_node *node, uct_ep_h ep)
{
    struct tw_request request = empty_message(node, ep, 0);
    ucs_status_t status;

    while ((status = tw_request_try(node, &request)) == UCS_OK && request.tag < MOST_IN_FLIGHT)
        request.tag++;
    tw_require_status(status, UCS_ERR_NO_RESOURCE);
    return request.tag;
}

void tw_node_take_in_order(struct tw_node *node, uct_tag_t end)
{
    for (uct_tag_t tag = 0; tag < end; tag++)
        tw_require(tw_node_take(node, TW_ARRIVED_EAGER)->tag == tag);
}
