/* SPDX-License-Identifier: BSD-3-Clause */
/* Both ends of a long message whose sender's data has gaps. */
#include "mtl/stream.h"

#include <string.h>

static ucs_status_t accept_attempt(uct_pending_req_t *pending)
{
    struct tw_mtl_request *request = tw_mtl_request_of(pending, pending);
    const uint64_t id = (uintptr_t)request;
    const ucs_status_t status = uct_ep_am_short(request->ep, TW_MTL_AM_ACCEPT,
                                                request->receive.offer.send_id, &id, sizeof(id));

    return tw_mtl_request_settle(request, status == UCS_OK ? UCS_INPROGRESS : status);
}

void tw_mtl_stream_accept(struct tw_mtl_request *request)
{
    tw_mtl_request_issue(request, accept_attempt);
}

static size_t piece_pack(void *to, void *argument)
{
    struct tw_mtl_request *request = argument;
    const size_t length = tw_mtl_gaps_pack(&request->gaps, (char *)to + sizeof(uint64_t),
                                           tw_min(tw_mtl_path_of(request->ep)->max_streamed,
                                                  request->length - request->send.streamed));

    memcpy(to, &request->send.receive_id, sizeof(uint64_t));
    request->send.streamed += length;
    return sizeof(uint64_t) + length;
}

/* Each piece goes to the back of the queue, so that other messages to the peer can pass. */
static ucs_status_t piece_attempt(uct_pending_req_t *pending)
{
    struct tw_mtl_request *request = tw_mtl_request_of(pending, pending);
    const ssize_t sent = uct_ep_am_bcopy(request->ep, TW_MTL_AM_PIECE, piece_pack, request, 0);

    if (sent < 0 || request->send.streamed == request->length)
        return tw_mtl_request_settle(request, sent < 0 ? (ucs_status_t)sent : UCS_OK);
    tw_mtl_request_queue(request, piece_attempt);
    return UCS_OK;
}

ucs_status_t tw_mtl_stream_on_accept(void *argument TW_UNUSED, void *data, size_t length TW_UNUSED,
                                     unsigned flags TW_UNUSED)
{
    struct tw_mtl_request *request = tw_mtl_request_named(data);

    memcpy(&request->send.receive_id, (char *)data + sizeof(uint64_t), sizeof(uint64_t));
    request->send.streamed = 0;
    tw_mtl_request_issue(request, piece_attempt);
    return UCS_OK;
}

/* The transport keeps the pieces in order. */
ucs_status_t tw_mtl_stream_on_piece(void *argument TW_UNUSED, void *data, size_t length,
                                    unsigned flags TW_UNUSED)
{
    struct tw_mtl_request *request = tw_mtl_request_named(data);
    const char *bytes = (char *)data + sizeof(uint64_t);

    length -= sizeof(uint64_t);
    if (request->flags & TW_MTL_HAS_GAPS)
        tw_mtl_gaps_unpack(&request->gaps, bytes, length);
    else
        memcpy(request->data + request->receive.fetched, bytes, length);
    request->receive.fetched += length;
    if (request->receive.fetched == request->receive.offer.length)
        tw_mtl_request_finish(request);
    return UCS_OK;
}
