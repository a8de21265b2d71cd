/* SPDX-License-Identifier: BSD-3-Clause */
/* Flush and fence. */

#include "cases.h"

enum {
    PUTS = 16,
    LENGTH = 100000
};

struct flush {
    uct_completion_t completion;
    bool done;
};

static void on_flushed(uct_completion_t *completion)
{
    tw_container_of(completion, struct flush, completion)->done = true;
}

static void flush_with_completion(struct tw_node *node)
{
    struct flush flush = {.completion = {.func = on_flushed, .count = 1}};
    ucs_status_t status;

    tw_node_wait(node,
                 (status = uct_ep_flush(node->ep, 0, &flush.completion)) != UCS_ERR_NO_RESOURCE);
    tw_require(status == UCS_OK || status == UCS_INPROGRESS);
    tw_require(!flush.done);
    tw_node_wait(node, status == UCS_OK || flush.done);
    tw_require_ok(flush.completion.status);
}

static void flush_iface(struct tw_node *node)
{
    tw_node_wait(node, uct_iface_flush(node->uct.iface, 0, NULL) == UCS_OK);
}

/* After FLUSH, every put has completed and its data is in place, with no more progress here. */
static void put_then(struct tw_node *node, void (*flush)(struct tw_node *node))
{
    struct tw_buffer *buffers[PUTS];
    struct tw_request puts[PUTS];

    for (size_t i = 0; i < PUTS; i++) {
        size_t length = i % 2 ? 16 : LENGTH;

        buffers[i] = tw_buffer_create(node, length, node->rank == 0 ? i : TW_BLANK);
        puts[i] = (struct tw_request){.call = i % 2 ? TW_PUT_SHORT : TW_PUT_ZCOPY,
                                      .buffer = buffers[i],
                                      .remote = tw_buffer_share(node, buffers[i])};
    }
    if (node->rank == 1) {
        tw_node_barrier(node);
        for (size_t i = 0; i < PUTS; i++)
            tw_require(tw_pattern_holds(buffers[i]->data, buffers[i]->length, i));
        tw_node_barrier(node);
        return;
    }
    for (size_t i = 0; i < PUTS; i++)
        tw_request_start(node, &puts[i]);
    flush(node);
    for (size_t i = 0; i < PUTS; i++)
        tw_require(puts[i].done);
    tw_node_barrier_without_progress(node);
    tw_node_barrier_without_progress(node);
}

static void endpoint_flush_completes_puts(struct tw_node *node)
{
    put_then(node, flush_with_completion);
}

static void iface_flush_completes_puts(struct tw_node *node)
{
    put_then(node, flush_iface);
}

static void idle_flush_is_immediate(struct tw_node *node)
{
    tw_require_ok(uct_ep_flush(node->ep, 0, NULL));
    tw_require_ok(uct_iface_flush(node->uct.iface, 0, NULL));
}

/* Behind a fence, a put must not change what an earlier get reads, and a message finds the put. */
static void fence_orders_requests(struct tw_node *node)
{
    struct tw_buffer *buffer = tw_buffer_create(node, LENGTH, node->rank == 0 ? 2 : 1);
    struct tw_remote remote = tw_buffer_share(node, buffer);

    if (node->rank == 1) {
        tw_node_take(node, TW_ARRIVED_AM);
        tw_require(tw_pattern_holds(buffer->data, LENGTH, 2));
        return;
    }

    struct tw_request get = {
        .call = TW_GET_ZCOPY, .buffer = tw_buffer_create(node, LENGTH, TW_BLANK), .remote = remote};
    struct tw_request put = {.call = TW_PUT_ZCOPY, .buffer = buffer, .remote = remote};

    tw_request_start(node, &get);
    tw_require_ok(uct_ep_fence(node->ep, 0));
    tw_request_start(node, &put);
    tw_require_ok(uct_iface_fence(node->uct.iface, 0));
    tw_node_send(node, TW_AM_SHORT, 0, 8);
    tw_require_ok(tw_request_finish(node, &get));
    tw_require_ok(tw_request_finish(node, &put));
    tw_require(tw_pattern_holds(get.buffer->data, LENGTH, 1));
}

/* UCP closes an endpoint by force this way, and then frees the requests. */
static void cancelling_flush_ends_open_rendezvous(struct tw_node *node)
{
    if (node->rank == 1) {
        tw_node_take(node, TW_ARRIVED_RNDV);
        return;
    }

    struct tw_request send = {.call = TW_RNDV_ZCOPY, .buffer = tw_buffer_create(node, LENGTH, 0)};

    tw_request_start(node, &send);
    tw_node_flush(node, node->ep);
    tw_node_wait(node, uct_ep_flush(node->ep, UCT_FLUSH_FLAG_CANCEL, NULL) == UCS_OK);
    tw_require_status(tw_request_finish(node, &send), UCS_ERR_CANCELED);
    uct_ep_destroy(node->ep);
    node->ep = NULL;
}

const struct tw_case tw_flush_cases[] = {
    TW_CASE(idle_flush_is_immediate),
    TW_CASE(endpoint_flush_completes_puts),
    TW_CASE(endpoint_flush_completes_puts, .settings = "CROSS_MEMORY=n"),
    TW_CASE(endpoint_flush_completes_puts, .sleeps = true),
    TW_CASE(iface_flush_completes_puts),
    TW_CASE(iface_flush_completes_puts, .settings = "CROSS_MEMORY=n"),
    TW_CASE(fence_orders_requests),
    TW_CASE(fence_orders_requests, .settings = "CROSS_MEMORY=n"),
    TW_CASE(cancelling_flush_ends_open_rendezvous),
    {.trial = {0}},
};
