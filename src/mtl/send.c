/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends: eager, synchronous and by rendezvous. */
#include "mtl/send.h"

#include <string.h>

static void send_on_completion(uct_completion_t *completion)
{
    tw_mtl_request_settle(tw_mtl_request_of(completion, completion), completion->status);
}

ucs_status_t tw_mtl_send_on_release(void *argument TW_UNUSED, void *data, size_t length TW_UNUSED,
                                    unsigned flags TW_UNUSED)
{
    struct tw_mtl_request *request = tw_mtl_request_named(data);

    if (request->send.rendezvous)
        uct_ep_tag_rndv_cancel(request->ep, request->send.rendezvous);
    tw_mtl_request_finish(request);
    return UCS_OK;
}

static size_t send_copy(void *to, void *argument)
{
    struct tw_mtl_request *request = argument;

    if (request->flags & TW_MTL_HAS_GAPS)
        return tw_mtl_gaps_pack(&request->gaps, to, request->length);
    if (request->length)
        memcpy(to, request->data, request->length);
    return request->length;
}

static uct_iov_t send_iov(const struct tw_mtl_request *request)
{
    return (uct_iov_t){request->data, request->length, request->memh, .count = 1};
}

/* Each protocol returns UCS_INPROGRESS if a completion or the receiver's release is to follow. */
static ucs_status_t send_eager(struct tw_mtl_request *request, const struct tw_mtl_path *path)
{
    const uct_tag_t tag = request->send.tag;
    const bool needs_no_packing = !request->synchronous && !(request->flags & TW_MTL_HAS_GAPS);

    if (needs_no_packing && request->length <= path->max_short)
        return uct_ep_tag_eager_short(request->ep, tag, request->data, request->length);
    if (needs_no_packing && request->length > path->max_copied) {
        request->memh = path->all_memory;

        const uct_iov_t iov = send_iov(request);

        return uct_ep_tag_eager_zcopy(request->ep, tag, 0, &iov, 1, 0, &request->completion);
    }

    uint64_t id = request->synchronous ? (uintptr_t)request : 0;
    ssize_t sent = uct_ep_tag_eager_bcopy(request->ep, tag, id, send_copy, request, 0);

    if (sent < 0)
        return (ucs_status_t)sent;
    return request->synchronous ? UCS_INPROGRESS : UCS_OK;
}

static ucs_status_t send_rendezvous(struct tw_mtl_request *request)
{
    const uint64_t id = (uintptr_t)request;
    const uct_iov_t iov = send_iov(request);
    ucs_status_ptr_t handle = uct_ep_tag_rndv_zcopy(request->ep, request->send.tag, &id, sizeof(id),
                                                    &iov, 1, 0, &request->completion);

    if (UCS_PTR_IS_ERR(handle))
        return UCS_PTR_STATUS(handle);
    request->send.rendezvous = handle;
    return UCS_INPROGRESS;
}

static ucs_status_t send_offer(struct tw_mtl_request *request)
{
    struct tw_mtl_offer offer = {.send_id = (uintptr_t)request,
                                 .address = (uintptr_t)request->data,
                                 .length = request->length,
                                 .is_stream = !!(request->flags & TW_MTL_HAS_GAPS)};
    ucs_status_t status =
        offer.is_stream ? UCS_OK : uct_md_mkey_pack(request->md, request->memh, offer.packed_key);

    if (status == UCS_OK)
        status = uct_ep_tag_rndv_request(request->ep, request->send.tag, &offer, sizeof(offer), 0);
    return status == UCS_OK ? UCS_INPROGRESS : status;
}

static ucs_status_t send_try(struct tw_mtl_request *request)
{
    const struct tw_mtl_path *path = tw_mtl_path_of(request->ep);

    if (request->length <= path->max_eager)
        return send_eager(request, path);
    if (request->flags & TW_MTL_HAS_GAPS)
        return send_offer(request);

    ucs_status_t status = tw_mtl_request_register(
        request, path, UCT_MD_MEM_ACCESS_LOCAL_READ | UCT_MD_MEM_ACCESS_REMOTE_GET);

    if (status != UCS_OK)
        return status;
    return request->length <= path->max_piece ? send_rendezvous(request) : send_offer(request);
}

static ucs_status_t send_attempt(uct_pending_req_t *pending)
{
    struct tw_mtl_request *request = tw_mtl_request_of(pending, pending);

    return tw_mtl_request_settle(request, send_try(request));
}

void tw_mtl_send_start(struct tw_mtl_request *request, ompi_communicator_t *comm, int rank, int tag,
                       mca_pml_base_send_mode_t mode)
{
    tw_mtl_request_status(request)->MPI_ERROR = MPI_SUCCESS;
    request->synchronous = mode == MCA_PML_BASE_SEND_SYNCHRONOUS;
    request->completion = (uct_completion_t){.func = send_on_completion, .count = 1};
    request->send.tag = tw_mtl_tag_pack(tw_mtl_context(comm), comm->c_my_rank, tag);
    request->send.rendezvous = NULL;

    tw_mtl_enter();
    if (request->length > TW_PACED_ABOVE && request->length <= tw_mtl.paced_up_to)
        request->synchronous |= ++tw_mtl.paced_sends % TW_PACE == 0;
    request->ep = tw_mtl_peer_get(comm, rank);
    if (request->ep)
        tw_mtl.queued_sends += tw_mtl_request_issue(request, send_attempt);
    else
        tw_mtl_request_fail(request, UCS_ERR_UNREACHABLE);
    tw_mtl_leave();
}

int tw_mtl_isend(mca_mtl_base_module_t *module TW_UNUSED, ompi_communicator_t *comm, int rank,
                 int tag, opal_convertor_t *convertor, mca_pml_base_send_mode_t mode,
                 bool blocking TW_UNUSED, mca_mtl_request_t *mtl_request)
{
    struct tw_mtl_request *request = tw_mtl_request_of(mtl_request, super);

    tw_mtl_request_set_convertor(request, convertor);
    tw_mtl_send_start(request, comm, rank, tag, mode);
    return OMPI_SUCCESS;
}

int tw_mtl_send(mca_mtl_base_module_t *module, ompi_communicator_t *comm, int rank, int tag,
                opal_convertor_t *convertor, mca_pml_base_send_mode_t mode)
{
    struct tw_mtl_blocking call;

    tw_mtl_blocking_init(&call);
    tw_mtl_isend(module, comm, rank, tag, convertor, mode, true, &call.request.super);
    return tw_mtl_blocking_wait(&call);
}
