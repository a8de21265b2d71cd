/* SPDX-License-Identifier: BSD-3-Clause */
/* The receiver's part where the NIC has not done it: read the sender's data, and release it. */
#include "mtl/fetch.h"

#include "mtl/peer.h"

static ucs_status_t fetch_step(uct_pending_req_t *pending);

static void fetch_on_piece(uct_completion_t *completion)
{
    struct tw_mtl_request *request = tw_mtl_request_of(completion, completion);

    if (completion->status == UCS_OK)
        tw_mtl_request_issue(request, fetch_step);
    else
        tw_mtl_request_fail(request, completion->status);
}

static ucs_status_t fetch_piece(struct tw_mtl_request *request)
{
    const struct tw_mtl_offer *offer = &request->receive.offer;
    const size_t offset = request->receive.fetched;
    uct_rkey_bundle_t key;
    ucs_status_t status = tw_mtl_request_register(request, UCT_MD_MEM_ACCESS_LOCAL_WRITE);

    if (status == UCS_OK)
        status = uct_rkey_unpack(tw_mtl.component, offer->packed_key, &key);
    if (status != UCS_OK)
        return status;

    const uct_iov_t iov = {request->data + offset, tw_min(offer->length - offset, tw_mtl.max_piece),
                           request->memh, .count = 1};

    request->completion = (uct_completion_t){.func = fetch_on_piece, .count = 1};
    status = uct_ep_get_zcopy(request->ep, &iov, 1, offer->address + offset, key.rkey,
                              &request->completion);
    uct_rkey_release(tw_mtl.component, &key); /* the WQE has the key */
    if (!UCS_STATUS_IS_ERR(status))
        request->receive.fetched += iov.length;
    return status;
}

/* Pieces are so large that one at a time keeps the link busy. */
static ucs_status_t fetch_step(uct_pending_req_t *pending)
{
    struct tw_mtl_request *request = tw_mtl_request_of(pending, pending);
    const struct tw_mtl_offer *offer = &request->receive.offer;
    ucs_status_t status = UCS_OK;

    while (status == UCS_OK && request->receive.fetched < offer->length)
        status = fetch_piece(request);
    if (status == UCS_OK)
        status = uct_ep_am_short(request->ep, TW_MTL_AM_RELEASE, offer->send_id, NULL, 0);
    return tw_mtl_request_settle(request, status);
}

void tw_mtl_fetch_start(struct tw_mtl_request *request, const struct tw_mtl_offer *offer)
{
    request->receive.offer = *offer;
    request->receive.fetched = 0;
    request->ep = tw_mtl_peer_get(request->comm, tw_mtl_request_status(request)->MPI_SOURCE);
    if (request->ep)
        tw_mtl_request_issue(request, fetch_step);
    else
        tw_mtl_request_fail(request, UCS_ERR_UNREACHABLE);
}
