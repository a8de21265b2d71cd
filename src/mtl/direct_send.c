/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's sends in every mode, without pml/cm in between. */
#include "mtl/direct_send.h"

#include "mtl/datatype.h"
#include "mtl/direct_request.h"
#include "mtl/send.h"

#include <ompi/mca/pml/base/pml_base_bsend.h>

#define MOST_SENDS_PER_POLL 1024

static void send_pack(const struct tw_mtl_send_call *call, void *room, size_t length)
{
    opal_convertor_t convertor;

    OBJ_CONSTRUCT(&convertor, opal_convertor_t);
    opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, &call->type->super,
                                             call->count, call->buffer, 0, &convertor);
    tw_mtl_pack(&convertor, room, length);
    OBJ_DESTRUCT(&convertor);
}

/* The message goes on from the attached buffer, with a request that the program never sees. */
static int send_buffered(const struct tw_mtl_send_call *call, ompi_communicator_t *comm)
{
    const size_t length = call->count * call->type->super.size;
    void *room = mca_pml_base_bsend_request_alloc_buf(length);

    if (!room)
        return MPI_ERR_BUFFER;

    struct tw_mtl_direct_request *direct = tw_mtl_direct_request_get(comm);

    if (!direct) {
        mca_pml_base_bsend_request_free(room);
        return MPI_ERR_NO_MEM;
    }
    direct->holders = 1;
    send_pack(call, room, length);
    tw_mtl_request_set_buffer(&direct->request, room, length);
    direct->request.duties = TW_MTL_FREE_ATTACHED;
    tw_mtl_send_start(&direct->request, comm, call->rank, call->tag, call->mode);
    return MPI_SUCCESS;
}

static void send_end(struct tw_mtl_request *request, int error)
{
    tw_mtl_request_set_buffer(request, NULL, 0);
    tw_mtl_request_status(request)->MPI_ERROR = error;
    request->super.completion_callback(&request->super);
}

/* The request always completes. */
static void send_start(struct tw_mtl_request *request, const struct tw_mtl_send_call *call,
                       ompi_communicator_t *comm)
{
    *tw_mtl_request_status(request) = ompi_status_empty;
    if (call->mode == MCA_PML_BASE_SEND_BUFFERED)
        send_end(request, send_buffered(call, comm));
    else if (tw_mtl_request_set_typed(request, call->buffer, call->count, call->type, true))
        tw_mtl_send_start(request, comm, call->rank, call->tag, call->mode);
    else
        send_end(request, MPI_ERR_NO_MEM);
}

static TW_NOINLINE int send_and_wait(const struct tw_mtl_send_call *send, ompi_communicator_t *comm)
{
    struct tw_mtl_blocking call;

    tw_mtl_blocking_init(&call);
    send_start(&call.request, send, comm);
    return tw_mtl_blocking_wait(&call);
}

/* Sends a short message without a request or a lock, if the queue has room for it now. */
TW_INLINE bool send_at_once(const void *buffer, size_t count, ompi_datatype_t *type, int rank,
                            int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    const size_t length = count * type->super.size;
    uct_ep_h ep = tw_mtl_type_is_plain(type) ? tw_mtl_peer_find(comm, rank) : NULL;

    return tw_likely(ep && length <= tw_mtl.max_short && mode != MCA_PML_BASE_SEND_SYNCHRONOUS) &&
           uct_ep_tag_eager_short(ep, tw_mtl_tag_pack(tw_mtl_context(comm), comm->c_my_rank, tag),
                                  tw_mtl_type_first_byte(buffer, type), length) == UCS_OK;
}

int tw_mtl_direct_send(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                       mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    if (tw_likely(send_at_once(buffer, count, type, rank, tag, mode, comm)))
        return OMPI_SUCCESS;
    return send_and_wait(&(struct tw_mtl_send_call){buffer, count, type, rank, tag, mode}, comm);
}

/*
 * Credits come back only by a poll; without one a long burst would queue while its receiver idles.
 * Collectives, whose tags are negative, may hold locks that the completion of another request
 * takes.
 */
static void poll_in_burst(int tag)
{
    static unsigned sends_per_poll = 1;

    if (opal_using_threads() || tag < 0 || tw_mtl.queued_sends < sends_per_poll)
        return;
    tw_mtl.queued_sends = 0;
    /* An idle poll may give the core away, so they get rarer while the receiver is absent. */
    sends_per_poll = tw_mtl_progress() ? 1 : tw_min(2 * sends_per_poll, MOST_SENDS_PER_POLL);
}

int tw_mtl_direct_isend(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                        mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                        ompi_request_t **handle)
{
    if (tw_likely(send_at_once(buffer, count, type, rank, tag, mode, comm))) {
        *handle = &ompi_request_empty;
        return OMPI_SUCCESS;
    }

    struct tw_mtl_direct_request *direct = tw_mtl_direct_request_get(comm);

    if (!direct)
        return OMPI_ERR_OUT_OF_RESOURCE;
    *handle = &direct->ompi;
    send_start(&direct->request, &(struct tw_mtl_send_call){buffer, count, type, rank, tag, mode},
               comm);
    poll_in_burst(tag);
    return OMPI_SUCCESS;
}

static int persistent_start(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        struct tw_mtl_direct_request *direct = (void *)requests[i];

        OPAL_THREAD_ADD_FETCH32(&direct->holders, 1);
        direct->ompi.req_complete = REQUEST_PENDING;
        direct->ompi.req_state = OMPI_REQUEST_ACTIVE;
        send_start(&direct->request, &direct->persistent, direct->ompi.req_mpi_object.comm);
    }
    return OMPI_SUCCESS;
}

int tw_mtl_direct_isend_init(const void *buffer, size_t count, ompi_datatype_t *type, int rank,
                             int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                             ompi_request_t **handle)
{
    struct tw_mtl_direct_request *direct = tw_mtl_direct_request_get(comm);

    if (!direct)
        return OMPI_ERR_OUT_OF_RESOURCE;
    OMPI_REQUEST_INIT(&direct->ompi, true)
    OMPI_DATATYPE_RETAIN(type)
    direct->ompi.req_start = persistent_start;
    direct->holders = 1;
    direct->persistent = (struct tw_mtl_send_call){buffer, count, type, rank, tag, mode};
    *handle = &direct->ompi;
    return OMPI_SUCCESS;
}
