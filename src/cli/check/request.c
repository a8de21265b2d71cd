/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes the UCT call that a request stands for. */

#include "cli/check/request.h"

#include "base/compiler.h"
#include "port/wire.h"

#include <string.h>

#define MAX_PIECES    4
#define AM_HEADER     16
#define LONGEST_SWEPT ((1u << 20) + 1)

struct pieces {
    uct_iov_t iov[MAX_PIECES];
    size_t count;
};

static struct pieces cut(struct tw_buffer *buffer, size_t offset, size_t max_count)
{
    struct pieces pieces = {.count = tw_min(max_count, MAX_PIECES)};

    for (size_t i = 0; i < pieces.count; i++) {
        size_t length = (buffer->length - offset) / (pieces.count - i);

        pieces.iov[i] = (uct_iov_t){
            .buffer = buffer->data + offset, .length = length, .memh = buffer->memh, .count = 1};
        offset += length;
    }
    return pieces;
}

static size_t pack(void *destination, void *argument)
{
    const struct tw_buffer *buffer = argument;

    memcpy(destination, buffer->data, buffer->length);
    return buffer->length;
}

static void unpack(void *argument, const void *data, size_t length)
{
    struct tw_buffer *buffer = argument;

    tw_require(length == buffer->length);
    memcpy(buffer->data, data, length);
}

static ucs_status_t packed_status(ssize_t length, const struct tw_buffer *buffer)
{
    if (length < 0)
        return (ucs_status_t)length;
    tw_require((size_t)length == buffer->length);
    return UCS_OK;
}

static ucs_status_t call_am(struct tw_node *node, uct_ep_h ep, struct tw_request *request)
{
    struct tw_buffer *buffer = request->buffer;
    size_t header_length = request->call == TW_AM_ZCOPY ? tw_min(buffer->length, AM_HEADER) : 0;
    struct pieces pieces = cut(buffer, header_length, node->attr.cap.am.max_iov);
    uint64_t header;

    switch (request->call) {
    case TW_AM_SHORT:
        memcpy(&header, buffer->data, sizeof(header));
        return uct_ep_am_short(ep, TW_NODE_AM_ID, header, buffer->data + sizeof(header),
                               buffer->length - sizeof(header));
    case TW_AM_SHORT_IOV:
        return uct_ep_am_short_iov(ep, TW_NODE_AM_ID, pieces.iov, pieces.count);
    case TW_AM_BCOPY:
        return packed_status(uct_ep_am_bcopy(ep, TW_NODE_AM_ID, pack, buffer, 0), buffer);
    default:
        return uct_ep_am_zcopy(ep, TW_NODE_AM_ID, buffer->data, header_length, pieces.iov,
                               pieces.count, 0, &request->completion);
    }
}

static ucs_status_t call_rndv(struct tw_node *node, uct_ep_h ep, struct tw_request *request)
{
    struct pieces pieces = cut(request->buffer, 0, node->attr.cap.tag.rndv.max_iov);
    uint8_t header[TW_RNDV_HEADER_LENGTH];

    tw_pattern_fill(header, sizeof(header), TW_RNDV_HEADER_SEED);
    request->handle = uct_ep_tag_rndv_zcopy(ep, request->tag, header, sizeof(header), pieces.iov,
                                            pieces.count, 0, &request->completion);
    return UCS_PTR_IS_ERR(request->handle) ? UCS_PTR_STATUS(request->handle) : UCS_INPROGRESS;
}

static ucs_status_t call_tagged(struct tw_node *node, uct_ep_h ep, struct tw_request *request)
{
    struct tw_buffer *buffer = request->buffer;
    struct pieces pieces = cut(buffer, 0, node->attr.cap.tag.eager.max_iov);

    switch (request->call) {
    case TW_EAGER_SHORT:
        return uct_ep_tag_eager_short(ep, request->tag, buffer->data, buffer->length);
    case TW_EAGER_BCOPY:
        return packed_status(
            uct_ep_tag_eager_bcopy(ep, request->tag, request->immediate, pack, buffer, 0), buffer);
    case TW_EAGER_ZCOPY:
        return uct_ep_tag_eager_zcopy(ep, request->tag, request->immediate, pieces.iov,
                                      pieces.count, 0, &request->completion);
    case TW_RNDV_ZCOPY:
        return call_rndv(node, ep, request);
    default:
        return uct_ep_tag_rndv_request(ep, request->tag, buffer->data, buffer->length, 0);
    }
}

static ucs_status_t call_rma(struct tw_node *node, uct_ep_h ep, struct tw_request *request)
{
    struct tw_buffer *buffer = request->buffer;
    struct tw_remote remote = request->remote;
    struct pieces pieces = cut(buffer, 0, node->attr.cap.put.max_iov);

    switch (request->call) {
    case TW_PUT_SHORT:
        return uct_ep_put_short(ep, buffer->data, buffer->length, remote.address, remote.rkey);
    case TW_PUT_BCOPY:
        return packed_status(uct_ep_put_bcopy(ep, pack, buffer, remote.address, remote.rkey),
                             buffer);
    case TW_PUT_ZCOPY:
        return uct_ep_put_zcopy(ep, pieces.iov, pieces.count, remote.address, remote.rkey,
                                &request->completion);
    case TW_GET_BCOPY:
        return uct_ep_get_bcopy(ep, unpack, buffer, buffer->length, remote.address, remote.rkey,
                                &request->completion);
    default:
        return uct_ep_get_zcopy(ep, pieces.iov, pieces.count, remote.address, remote.rkey,
                                &request->completion);
    }
}

static void on_completion(uct_completion_t *completion)
{
    struct tw_request *request = tw_container_of(completion, struct tw_request, completion);

    tw_require(!request->done);
    request->done = true;
}

ucs_status_t tw_request_try(struct tw_node *node, struct tw_request *request)
{
    uct_ep_h ep = request->ep ? request->ep : node->ep;
    ucs_status_t status;

    request->completion = (uct_completion_t){.func = on_completion, .count = 1};
    request->done = false;
    if (request->call <= TW_AM_ZCOPY)
        status = call_am(node, ep, request);
    else if (request->call <= TW_RNDV_REQUEST)
        status = call_tagged(node, ep, request);
    else
        status = call_rma(node, ep, request);

    /* UCP still uses a request after the call that starts it. */
    tw_require(!request->done);
    request->done = status == UCS_OK;
    if (!UCS_STATUS_IS_ERR(status))
        tw_node_renew_patience();
    return status == UCS_INPROGRESS ? UCS_OK : status;
}

void tw_request_start(struct tw_node *node, struct tw_request *request)
{
    ucs_status_t status;

    tw_node_wait(node, (status = tw_request_try(node, request)) != UCS_ERR_NO_RESOURCE);
    tw_require_ok(status);
}

ucs_status_t tw_request_finish(struct tw_node *node, struct tw_request *request)
{
    tw_node_wait(node, request->done);
    return request->completion.status;
}

void tw_request_perform(struct tw_node *node, struct tw_request request)
{
    tw_request_start(node, &request);
    tw_require_ok(tw_request_finish(node, &request));
}

void tw_node_send(struct tw_node *node, enum tw_call call, uct_tag_t tag, size_t length)
{
    struct tw_buffer *buffer = tw_buffer_create(node, length, (unsigned)tag);

    tw_request_perform(node, (struct tw_request){.call = call, .buffer = buffer, .tag = tag});
}

size_t tw_call_limit(const struct tw_node *node, enum tw_call call)
{
    const uct_iface_attr_t *attr = &node->attr;
    const size_t limits[] = {
        [TW_AM_SHORT] = attr->cap.am.max_short,
        [TW_AM_SHORT_IOV] = attr->cap.am.max_short,
        [TW_AM_BCOPY] = attr->cap.am.max_bcopy,
        [TW_AM_ZCOPY] = attr->cap.am.max_zcopy,
        [TW_EAGER_SHORT] = attr->cap.tag.eager.max_short,
        [TW_EAGER_BCOPY] = attr->cap.tag.eager.max_bcopy,
        [TW_EAGER_ZCOPY] = attr->cap.tag.eager.max_zcopy,
        [TW_RNDV_ZCOPY] = attr->cap.tag.rndv.max_zcopy,
        [TW_RNDV_REQUEST] = TW_SOFTWARE_RNDV_MAX,
        [TW_PUT_SHORT] = attr->cap.put.max_short,
        [TW_PUT_BCOPY] = attr->cap.put.max_bcopy,
        [TW_PUT_ZCOPY] = attr->cap.put.max_zcopy,
        [TW_GET_BCOPY] = attr->cap.get.max_bcopy,
        [TW_GET_ZCOPY] = attr->cap.get.max_zcopy,
    };

    return limits[call];
}

/* Every length up to a few WQE segments, then steps that keep clear of round numbers. */
size_t tw_call_next_length(const struct tw_node *node, enum tw_call call, size_t length)
{
    size_t last = tw_min(tw_call_limit(node, call), LONGEST_SWEPT);

    if (length == SIZE_MAX)
        return call == TW_AM_SHORT ? sizeof(uint64_t)
                                   : call == TW_RNDV_ZCOPY || call == TW_RNDV_REQUEST;
    if (length == last)
        return SIZE_MAX;
    if (length < 80 || length == last - 1)
        return length + 1;
    return tw_min(3 * length + 1, last - 1);
}
