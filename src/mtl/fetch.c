/* SPDX-License-Identifier: BSD-3-Clause */
/* The receiver's part where the NIC has not done it: read the sender's data, and release it. */
#include "mtl/fetch.h"

#include "mtl/bounce.h"
#include "mtl/peer.h"
#include "mtl/stream.h"

static ucs_status_t fetch_attempt(uct_pending_req_t *pending);

static ucs_status_t fetch_settle(struct tw_mtl_request *request, ucs_status_t status)
{
    if (request->receive.bounce && status != UCS_INPROGRESS && status != UCS_ERR_NO_RESOURCE)
        tw_mtl_bounce_leave(request);
    return tw_mtl_request_settle(request, status);
}

static void fetch_on_piece(uct_completion_t *completion)
{
    struct tw_mtl_request *request = tw_mtl_request_of(completion, completion);

    if (completion->status == UCS_OK)
        tw_mtl_request_issue(request, fetch_attempt);
    else
        fetch_settle(request, completion->status);
}

static ucs_status_t fetch_piece(struct tw_mtl_request *request)
{
    const struct tw_mtl_offer *offer = &request->receive.offer;
    const struct tw_mtl_path *path = tw_mtl_path_of(request->ep);
    const size_t offset = request->receive.fetched;
    struct tw_mtl_bounce *bounce = request->receive.bounce;
    uct_rkey_bundle_t key;
    ucs_status_t status =
        bounce ? UCS_OK : tw_mtl_request_register(request, path, UCT_MD_MEM_ACCESS_LOCAL_WRITE);

    if (status == UCS_OK)
        status = uct_rkey_unpack(path->uct.component, offer->packed_key, &key);
    if (status != UCS_OK)
        return status;

    uct_iov_t iov =
        bounce ? tw_mtl_bounce_piece(bounce, offset)
               : (uct_iov_t){request->data + offset, path->max_piece, request->memh, .count = 1};

    iov.length = tw_min(iov.length, offer->length - offset);
    request->completion = (uct_completion_t){.func = fetch_on_piece, .count = 1};
    status = uct_ep_get_zcopy(request->ep, &iov, 1, offer->address + offset, key.rkey,
                              &request->completion);
    uct_rkey_release(path->uct.component, &key); /* the WQE has the key */
    if (!UCS_STATUS_IS_ERR(status))
        request->receive.fetched += iov.length;
    return status;
}

/* Unpacks the piece in the bounce buffer that ends at LANDED, unless an earlier attempt has. */
static void fetch_unpack(struct tw_mtl_request *request, size_t landed)
{
    const size_t offset = request->receive.unpacked;

    if (!request->receive.bounce)
        return;
    tw_mtl_gaps_unpack(&request->gaps, tw_mtl_bounce_piece(request->receive.bounce, offset).buffer,
                       landed - offset);
    request->receive.unpacked = landed;
}

/* One read is in flight at a time, and none when an attempt begins. */
static ucs_status_t fetch_attempt(uct_pending_req_t *pending)
{
    struct tw_mtl_request *request = tw_mtl_request_of(pending, pending);
    const struct tw_mtl_offer *offer = &request->receive.offer;
    ucs_status_t status = UCS_OK;

    while (status == UCS_OK && request->receive.fetched < offer->length) {
        const size_t landed = request->receive.fetched;

        status = fetch_piece(request);
        fetch_unpack(request, landed);
    }
    if (status == UCS_OK) {
        status = uct_ep_am_short(request->ep, TW_MTL_AM_RELEASE, offer->send_id, NULL, 0);
        fetch_unpack(request, offer->length);
    }
    return fetch_settle(request, status);
}

void tw_mtl_fetch_start(struct tw_mtl_request *request, const struct tw_mtl_offer *offer)
{
    ucs_status_t status = UCS_OK;

    request->receive.offer = *offer;
    request->receive.fetched = 0;
    request->receive.unpacked = 0;
    request->receive.bounce = NULL;
    request->ep = tw_mtl_peer_get(request->comm, tw_mtl_request_status(request)->MPI_SOURCE);
    if (!request->ep)
        status = UCS_ERR_UNREACHABLE;
    else if (offer->length > 0 && offer->is_stream)
        tw_mtl_stream_accept(request);
    else if (offer->length > 0 && (request->flags & TW_MTL_HAS_GAPS))
        status = tw_mtl_bounce_enter(request, fetch_attempt);
    else
        tw_mtl_request_issue(request, fetch_attempt);
    if (status != UCS_OK)
        tw_mtl_request_fail(request, status);
}
