/* SPDX-License-Identifier: BSD-3-Clause */
/* Receives: each takes a message that is waiting, or is posted to the iface, or is held. */
#include "mtl/receive.h"

#include "mtl/counters.h"
#include "mtl/fetch.h"
#include "mtl/held.h"
#include "mtl/peer.h"

/* Fills in the status, and says whether the message fits. */
TW_INLINE bool receive_accept(struct tw_mtl_request *request, uct_tag_t tag, size_t length)
{
    ompi_status_public_t *status = tw_mtl_request_status(request);
    bool fits = length <= request->length;

    tw_mtl_status_describe(status, tag, fits ? length : request->length);
    status->MPI_ERROR = fits ? MPI_SUCCESS : MPI_ERR_TRUNCATE;
    tw_mtl.counters.bytes += length;
    return fits;
}

/* DATA is NULL if it is in place already. Even a truncated message releases its sender. */
void tw_mtl_receive_eager(struct tw_mtl_request *request, uct_tag_t tag, uint64_t send_id,
                          const void *data, size_t length)
{
    if (tw_likely(receive_accept(request, tag, length)) && data) {
        if (tw_unlikely(request->flags & TW_MTL_HAS_GAPS))
            tw_mtl_gaps_unpack(&request->gaps, data, length);
        else
            tw_copy(request->data, data, length);
    }
    if (tw_unlikely(send_id))
        tw_mtl_fetch_start(request, &(struct tw_mtl_offer){.send_id = send_id});
    else
        tw_mtl_request_finish(request);
}

void tw_mtl_receive_offer(struct tw_mtl_request *request, uct_tag_t tag, const void *offer)
{
    struct tw_mtl_offer wanted;

    memcpy(&wanted, offer, sizeof(wanted));
    if (!receive_accept(request, tag, wanted.length))
        wanted.length = 0;
    tw_mtl_fetch_start(request, &wanted);
}

static TW_COLD void receive_abandon(struct tw_mtl_request *request, ucs_status_t cause)
{
    ompi_status_public_t *status = tw_mtl_request_status(request);

    request->place = TW_MTL_NOWHERE;
    *status = ompi_status_empty;
    status->_cancelled = cause == UCS_ERR_CANCELED;
    if (status->_cancelled)
        tw_mtl_request_finish(request);
    else
        tw_mtl_request_fail(request, cause);
}

static void receive_on_consumed(uct_tag_context_t *context)
{
    tw_mtl_request_of(context, context)->place = TW_MTL_NOWHERE;
}

TW_NOINLINE void tw_mtl_receive_on_landed(uct_tag_context_t *context, uct_tag_t tag,
                                          uint64_t immediate, size_t length, void *data,
                                          ucs_status_t status)
{
    struct tw_mtl_request *request = tw_mtl_request_of(context, context);

    request->place = TW_MTL_NOWHERE;
    if (tw_likely(status == UCS_OK || status == UCS_ERR_MESSAGE_TRUNCATED))
        tw_mtl_receive_eager(request, tag, immediate, data, length);
    else
        receive_abandon(request, status);
}

static void receive_on_offer(uct_tag_context_t *context, uct_tag_t tag, const void *header,
                             unsigned length, ucs_status_t status, unsigned flags TW_UNUSED)
{
    struct tw_mtl_request *request = tw_mtl_request_of(context, context);

    if (status == UCS_OK && length == sizeof(struct tw_mtl_offer))
        tw_mtl_receive_offer(request, tag, header);
    else
        receive_abandon(request, status == UCS_OK ? UCS_ERR_INVALID_PARAM : status);
}

void tw_mtl_receive_init(struct tw_mtl_request *request)
{
    request->context.tag_consumed_cb = receive_on_consumed;
    request->context.completed_cb = tw_mtl_receive_on_landed;
    request->context.rndv_cb = receive_on_offer;
}

TW_INLINE ucs_status_t receive_post(struct tw_mtl_request *request, const struct tw_mtl_path *path,
                                    struct tw_mtl_selector selector, const uct_iov_t *iov)
{
    request->place = path == &tw_mtl.main ? TW_MTL_POSTED : TW_MTL_POSTED_FOR_NEIGHBOUR;
    return uct_iface_tag_recv_zcopy(path->uct.iface, selector.key,
                                    tw_mtl_pattern_mask(selector.pattern), iov, 1,
                                    &request->context);
}

static ucs_status_t receive_register_and_post(struct tw_mtl_request *request,
                                              struct tw_mtl_selector selector)
{
    const struct tw_mtl_path *path = &tw_mtl.main;

    if (tw_mtl_has_two_paths()) {
        uct_ep_h ep = tw_mtl_peer_get(request->comm, tw_mtl_tag_source(selector.key));

        if (!ep)
            return UCS_ERR_UNREACHABLE;
        path = tw_mtl_path_of(ep);
    }

    /* A message past max_piece comes as an offer. */
    uct_iov_t iov = {request->data, tw_min(request->length, path->max_piece), .count = 1};

    if (request->length > TW_MTL_MAX_KEYLESS) {
        ucs_status_t status = tw_mtl_request_register(request, path, UCT_MD_MEM_ACCESS_LOCAL_WRITE);

        if (status != UCS_OK)
            return status;
        iov.memh = request->memh;
    }
    return receive_post(request, path, selector, &iov);
}

static void receive_message(struct tw_mtl_request *request, struct tw_mtl_message *message)
{
    if (message->is_offer)
        tw_mtl_receive_offer(request, message->tag, message->data);
    else
        tw_mtl_receive_eager(request, message->tag, message->send_id, message->data,
                             message->length);
    tw_mtl_unexpected_recycle(&tw_mtl.unexpected, message);
}

static void receive_await(struct tw_mtl_request *request, struct tw_mtl_selector selector)
{
    const bool fits_iface =
        request->length <= TW_MTL_MAX_KEYLESS || !(request->flags & TW_MTL_HAS_GAPS);
    const bool has_one_path = !tw_mtl_has_two_paths() || !(selector.pattern & TW_MTL_ANY_SOURCE);
    ucs_status_t status;

    if (fits_iface && has_one_path && !tw_mtl_held_may_overlap(selector)) {
        status = receive_register_and_post(request, selector);
    } else {
        status = tw_mtl_held_add(request, selector) ? UCS_OK : UCS_ERR_NO_MEMORY;
        ++*(!fits_iface     ? &tw_mtl.counters.not_contiguous
            : !has_one_path ? &tw_mtl.counters.any_source
                            : &tw_mtl.counters.behind);
    }
    tw_mtl_count_waiting(selector);
    if (status != UCS_OK)
        receive_abandon(request, status);
}

static TW_NOINLINE int receive_take_or_post(struct tw_mtl_request *request,
                                            struct tw_mtl_selector selector)
{
    tw_mtl_enter();

    struct tw_unexpected_entry *entry = tw_mtl_unexpected_find(&tw_mtl.unexpected, selector);

    if (entry) {
        tw_mtl.counters.late++;
        tw_mtl.counters.wildcards += selector.pattern != 0;
        receive_message(request, tw_unexpected_remove(&tw_mtl.unexpected.messages, entry));
    } else {
        receive_await(request, selector);
    }
    tw_mtl_leave();
    return OMPI_SUCCESS;
}

/* The fast path takes no lock, and without threads tw_mtl_leave only completes the request. */
static TW_COLD int receive_refuse(struct tw_mtl_request *request, ucs_status_t status)
{
    receive_abandon(request, status);
    tw_mtl_leave();
    return OMPI_SUCCESS;
}

int tw_mtl_receive_start_fast(struct tw_mtl_request *request, ompi_communicator_t *comm, int source,
                              int tag)
{
    const uct_iov_t iov = {request->data, request->length, tw_mtl.main.all_memory, .count = 1};

    request->comm = comm;

    const struct tw_mtl_selector selector = tw_mtl_selector_make(comm, source, tag);

    if (tw_unlikely(!tw_unexpected_is_empty(&tw_mtl.unexpected.messages)))
        return receive_take_or_post(request, selector);

    const ucs_status_t status = receive_post(request, &tw_mtl.main, selector, &iov);

    tw_mtl_count_waiting(selector);
    return tw_likely(status == UCS_OK) ? OMPI_SUCCESS : receive_refuse(request, status);
}

int tw_mtl_receive_start(struct tw_mtl_request *request, ompi_communicator_t *comm, int source,
                         int tag)
{
    if (!opal_using_threads() && !request->flags && tw_mtl_receive_can_start_fast(request->length))
        return tw_mtl_receive_start_fast(request, comm, source, tag);
    request->comm = comm;
    return receive_take_or_post(request, tw_mtl_selector_make(comm, source, tag));
}

int tw_mtl_irecv(mca_mtl_base_module_t *module TW_UNUSED, ompi_communicator_t *comm, int source,
                 int tag, opal_convertor_t *convertor, mca_mtl_request_t *mtl_request)
{
    struct tw_mtl_request *request = tw_mtl_request_of(mtl_request, super);

    tw_mtl_receive_init(request);
    tw_mtl_request_set_convertor(request, convertor);
    return tw_mtl_receive_start(request, comm, source, tag);
}

void tw_mtl_receive_probed(struct tw_mtl_request *request, ompi_message_t **handle)
{
    struct tw_mtl_message *message = (*handle)->req_ptr;

    request->comm = (*handle)->comm;
    tw_mtl_fence_release();
    ompi_message_return(*handle);
    *handle = MPI_MESSAGE_NULL;

    tw_mtl_enter();
    receive_message(request, message);
    tw_mtl_leave();
}

int tw_mtl_imrecv(mca_mtl_base_module_t *module TW_UNUSED, opal_convertor_t *convertor,
                  ompi_message_t **handle, mca_mtl_request_t *mtl_request)
{
    struct tw_mtl_request *request = tw_mtl_request_of(mtl_request, super);
    ompi_communicator_t *comm = (*handle)->comm;

    tw_mtl_request_set_convertor(request, convertor);
    tw_mtl_receive_probed(request, handle);
    OBJ_RELEASE(comm); /* pml/cm's request has a reference of its own */
    return OMPI_SUCCESS;
}

/* A send is never cancelled, which MPI allows. */
int tw_mtl_cancel(mca_mtl_base_module_t *module TW_UNUSED, mca_mtl_request_t *mtl_request,
                  int flag TW_UNUSED)
{
    struct tw_mtl_request *request = tw_mtl_request_of(mtl_request, super);
    ucs_status_t status = UCS_OK;

    tw_mtl_enter();

    /* A persistent request that was never started counts as complete, and has no place yet. */
    const int place = REQUEST_COMPLETE(mtl_request->ompi_req) ? TW_MTL_NOWHERE : request->place;

    if (place == TW_MTL_HELD) {
        tw_mtl_held_remove(request);
        receive_abandon(request, UCS_ERR_CANCELED);
    } else if (place != TW_MTL_NOWHERE) {
        const struct tw_mtl_path *path = place == TW_MTL_POSTED ? &tw_mtl.main : &tw_mtl.neighbours;

        request->place = TW_MTL_NOWHERE;
        status = uct_iface_tag_recv_cancel(path->uct.iface, &request->context, false);
    }
    tw_mtl_leave();
    return UCS_STATUS_IS_ERR(status) ? OMPI_ERROR : OMPI_SUCCESS;
}
