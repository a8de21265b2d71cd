/* SPDX-License-Identifier: BSD-3-Clause */
/* Arguments past the advertised limits are refused, send nothing, and do the endpoint no harm. */

#include "cases.h"

#define require_refused(status) tw_require(is_refusal(status))

static bool is_refusal(ucs_status_t status)
{
    return UCS_STATUS_IS_ERR(status) && status != UCS_ERR_NO_RESOURCE;
}

static void require_unharmed(struct tw_node *node)
{
    tw_node_send(node, TW_EAGER_SHORT, 42, 8);
    tw_require(tw_node_take(node, TW_ARRIVED_EAGER)->tag == 42);
}

/* A bcopy send has no length before it packs. The long calls refuse before they touch memory. */
static void a_byte_too_many(struct tw_node *node)
{
    struct tw_buffer *buffer = tw_buffer_create(node, 1 << 20, 0);
    struct tw_remote remote = tw_buffer_share(node, buffer);
    size_t real_length = buffer->length;

    for (enum tw_call call = TW_AM_SHORT; call <= TW_GET_ZCOPY; call++) {
        struct tw_request request = {.call = call, .buffer = buffer, .remote = remote};

        if (call == TW_AM_BCOPY || call == TW_EAGER_BCOPY || call == TW_PUT_BCOPY)
            continue;
        buffer->length = tw_call_limit(node, call) + 1;
        require_refused(tw_request_try(node, &request));
    }
    buffer->length = real_length;
    require_unharmed(node);
}

static void too_many_pieces(struct tw_node *node)
{
    struct tw_buffer *buffer = tw_buffer_create(node, 64, 0);
    struct tw_remote remote = tw_buffer_share(node, buffer);
    const uct_iface_attr_t *attr = &node->attr;
    uct_completion_t never = {.count = 1};
    uct_tag_context_t context = {0};
    uct_ep_h ep = node->ep;
    uct_iov_t iov[64];

    for (size_t i = 0; i < TW_COUNT(iov); i++)
        iov[i] = (uct_iov_t){.buffer = buffer->data, .length = 1, .memh = buffer->memh, .count = 1};
    require_refused(
        uct_ep_am_zcopy(ep, TW_NODE_AM_ID, NULL, 0, iov, attr->cap.am.max_iov + 1, 0, &never));
    require_refused(
        uct_ep_put_zcopy(ep, iov, attr->cap.put.max_iov + 1, remote.address, remote.rkey, &never));
    require_refused(
        uct_ep_get_zcopy(ep, iov, attr->cap.get.max_iov + 1, remote.address, remote.rkey, &never));
    require_refused(
        uct_ep_tag_eager_zcopy(ep, 0, 0, iov, attr->cap.tag.eager.max_iov + 1, 0, &never));
    require_refused(UCS_PTR_STATUS(
        uct_ep_tag_rndv_zcopy(ep, 0, NULL, 0, iov, attr->cap.tag.rndv.max_iov + 1, 0, &never)));
    require_refused(uct_iface_tag_recv_zcopy(node->uct.iface, 0, 0, iov,
                                             attr->cap.tag.recv.max_iov + 1, &context));
    require_unharmed(node);
}

static void headers_ids_and_receives(struct tw_node *node)
{
    struct tw_buffer *buffer = tw_buffer_create(node, 4096, 0);
    uct_iov_t iov = {.buffer = buffer->data, .length = 8, .memh = buffer->memh, .count = 1};
    const uct_iface_attr_t *attr = &node->attr;
    uct_completion_t never = {.count = 1};
    uct_tag_context_t context = {0};
    uct_ep_h ep = node->ep;

    require_refused(uct_ep_am_short(ep, UCT_AM_ID_MAX, 0, NULL, 0));
    require_refused(uct_ep_am_zcopy(ep, TW_NODE_AM_ID, buffer->data, attr->cap.am.max_hdr + 1, &iov,
                                    1, 0, &never));
    require_refused(UCS_PTR_STATUS(uct_ep_tag_rndv_zcopy(
        ep, 0, buffer->data, attr->cap.tag.rndv.max_hdr + 1, &iov, 1, 0, &never)));
    iov.length = attr->cap.tag.recv.max_zcopy + 1;
    require_refused(uct_iface_tag_recv_zcopy(node->uct.iface, 0, 0, &iov, 1, &context));
    require_unharmed(node);
}

static void zcopy_without_registration(struct tw_node *node)
{
    struct tw_buffer *buffer = tw_buffer_create(node, 4096, 0);
    struct tw_remote remote = tw_buffer_share(node, buffer);
    static const enum tw_call calls[] = {TW_AM_ZCOPY, TW_EAGER_ZCOPY, TW_RNDV_ZCOPY, TW_PUT_ZCOPY,
                                         TW_GET_ZCOPY};

    tw_buffer_deregister(node, buffer);
    for (size_t i = 0; i < TW_COUNT(calls); i++) {
        struct tw_request request = {.call = calls[i], .buffer = buffer, .remote = remote};

        require_refused(tw_request_try(node, &request));
    }
    require_unharmed(node);
}

/* The calls may log why they refuse. */
const struct tw_case tw_limit_cases[] = {
    TW_CASE_PRINTING(a_byte_too_many, ""),
    TW_CASE_PRINTING(too_many_pieces, ""),
    TW_CASE_PRINTING(headers_ids_and_receives, ""),
    TW_CASE_PRINTING(zcopy_without_registration, ""),
    {.trial = {0}},
};
