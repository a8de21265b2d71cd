/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens a node's iface, and keeps what arrives on it. */

#include "cli/check/node.h"

#include "base/compiler.h"
#include "cli/check/buffer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void tw_node_fail(const char *cause)
{
    fprintf(stderr, "%s\n", cause);
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

void tw_node_skip(const char *cause)
{
    fprintf(stderr, "%s\n", cause);
    _exit(TW_NODE_EXIT_SKIPPED);
}

void tw_node_require_status(ucs_status_t status, ucs_status_t expected, const char *call)
{
    if (status == expected)
        return;
    fprintf(stderr, "%s gave \"%s\" instead of ", call, ucs_status_string(status));
    tw_node_fail(ucs_status_string(expected));
}

static struct tw_arrival *keep(struct tw_node *node, enum tw_arrival_kind kind, uct_tag_t tag,
                               const void *data, size_t length)
{
    struct tw_arrival *arrival = malloc(sizeof(*arrival) + length);

    tw_require(arrival);
    *arrival = (struct tw_arrival){.kind = kind, .tag = tag, .length = length};
    if (length)
        memcpy(arrival->data, data, length);
    *node->arrivals_end = arrival;
    node->arrivals_end = &arrival->next;
    tw_node_renew_patience();
    return arrival;
}

static ucs_status_t on_active_message(void *node, void *data, size_t length,
                                      unsigned flags TW_UNUSED)
{
    keep(node, TW_ARRIVED_AM, 0, data, length);
    return UCS_OK;
}

static ucs_status_t on_eager(void *node, void *data, size_t length, unsigned flags, uct_tag_t tag,
                             uint64_t immediate, void **context TW_UNUSED)
{
    tw_require((flags & UCT_CB_PARAM_FLAG_FIRST) && !(flags & UCT_CB_PARAM_FLAG_MORE));
    keep(node, TW_ARRIVED_EAGER, tag, data, length)->immediate = immediate;
    return UCS_OK;
}

static ucs_status_t on_rndv(void *argument, unsigned flags TW_UNUSED, uint64_t tag,
                            const void *header, unsigned header_length, uint64_t address,
                            size_t length, const void *packed_key)
{
    struct tw_arrival *arrival = keep(argument, TW_ARRIVED_RNDV, tag, header, header_length);

    if (address) {
        arrival->remote = tw_remote_unpack(argument, address, packed_key);
        arrival->remote_length = length;
    }
    return UCS_OK;
}

static ucs_status_t on_failure(void *argument, uct_ep_h ep TW_UNUSED, ucs_status_t status)
{
    struct tw_node *node = argument;

    tw_require(UCS_STATUS_IS_ERR(status));
    node->failures++;
    return UCS_OK;
}

void tw_node_open(struct tw_node *node)
{
    const uct_iface_params_t callbacks = {
        .field_mask = UCT_IFACE_PARAM_FIELD_ERR_HANDLER | UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG |
                      UCT_IFACE_PARAM_FIELD_HW_TM_EAGER_CB | UCT_IFACE_PARAM_FIELD_HW_TM_EAGER_ARG |
                      UCT_IFACE_PARAM_FIELD_HW_TM_RNDV_CB | UCT_IFACE_PARAM_FIELD_HW_TM_RNDV_ARG,
        .err_handler = on_failure,
        .err_handler_arg = node,
        .eager_cb = on_eager,
        .eager_arg = node,
        .rndv_cb = on_rndv,
        .rndv_arg = node,
    };

    node->arrivals_end = &node->arrivals;
    tw_node_renew_patience();
    tw_cli_transport_open(&node->uct, &callbacks);

    uct_iface_h iface = node->uct.iface;

    tw_require_ok(uct_iface_query(iface, &node->attr));
    tw_require(node->attr.device_addr_len <= sizeof(node->address.device));
    tw_require(node->attr.iface_addr_len <= sizeof(node->address.iface));
    tw_require_ok(uct_iface_get_device_address(iface, (uct_device_addr_t *)node->address.device));
    tw_require_ok(uct_iface_get_address(iface, (uct_iface_addr_t *)node->address.iface));
    tw_require_ok(uct_iface_set_am_handler(iface, TW_NODE_AM_ID, on_active_message, node, 0));
    uct_iface_progress_enable(iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
}

void tw_node_close(struct tw_node *node)
{
    tw_require(!node->arrivals);
    free(node->taken);
    if (node->ep)
        uct_ep_destroy(node->ep);
    tw_buffer_destroy_all(node);
    tw_client_close(&node->uct);
}

ucs_status_t tw_node_connect(struct tw_node *node, const struct tw_node_address *address,
                             uct_ep_h *ep)
{
    const uct_ep_params_t params = {
        .field_mask =
            UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR,
        .iface = node->uct.iface,
        .dev_addr = (const uct_device_addr_t *)address->device,
        .iface_addr = (const uct_iface_addr_t *)address->iface,
    };

    return uct_ep_create(&params, ep);
}

const struct tw_arrival *tw_node_take(struct tw_node *node, enum tw_arrival_kind kind)
{
    tw_node_wait(node, node->arrivals);
    free(node->taken);
    node->taken = node->arrivals;
    node->arrivals = node->taken->next;
    if (!node->arrivals)
        node->arrivals_end = &node->arrivals;
    tw_require(node->taken->kind == kind);
    return node->taken;
}
