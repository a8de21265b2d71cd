/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's sends in every mode, without pml/cm in between. */
#include "mtl/pml_send.h"

#include "mtl/gaps.h"
#include "mtl/pml_request.h"
#include "mtl/send.h"

#include <ompi/mca/pml/base/pml_base_bsend.h>

#define MOST_SENDS_PER_POLL 1024

static void send_pack(const struct tw_mtl_call *call, void *room, size_t length)
{
    opal_convertor_t convertor;

    OBJ_CONSTRUCT(&convertor, opal_convertor_t);
    opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, &call->type->super,
                                             call->count, call->buffer, 0, &convertor);
    tw_mtl_gaps_pack(&(struct tw_mtl_gaps){.convertor = &convertor}, room, length);
    OBJ_DESTRUCT(&convertor);
}

/* The message goes on from the attached buffer, with a request that the program never sees. */
static int send_buffered(const struct tw_mtl_call *call, ompi_communicator_t *comm)
{
    const size_t length = call->count * call->type->super.size;
    void *room = mca_pml_base_bsend_request_alloc_buf(length);

    if (!room)
        return MPI_ERR_BUFFER;

    struct tw_mtl_pml_request *own = tw_mtl_pml_request_get(comm);

    if (!own) {
        mca_pml_base_bsend_request_free(room);
        return MPI_ERR_NO_MEM;
    }
    own->holders = 1;
    send_pack(call, room, length);
    tw_mtl_request_set_buffer(&own->request, room, length);
    own->request.flags = TW_MTL_IS_ATTACHED;
    tw_mtl_send_start(&own->request, comm, call->rank, call->tag, call->mode);
    return MPI_SUCCESS;
}

static void send_end(struct tw_mtl_request *request, int error)
{
    tw_mtl_request_set_buffer(request, NULL, 0);
    tw_mtl_request_status(request)->MPI_ERROR = error;
    request->super.completion_callback(&request->super);
}

/* The request always completes. */
static void send_start(struct tw_mtl_request *request, const struct tw_mtl_call *call,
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

static TW_NOINLINE int send_and_wait(const struct tw_mtl_call *send, ompi_communicator_t *comm)
{
    struct tw_mtl_blocking call;

    tw_mtl_blocking_init(&call);
    send_start(&call.request, send, comm);
    return tw_mtl_blocking_wait(&call);
}

/*
 * The fast path: sends a short message without a request or a lock,
 * if the queue has room for it now.
 */
TW_INLINE bool send_fast(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                         mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    const size_t length = count * type->super.size;
    uct_ep_h ep = tw_mtl_type_suits_fast_path(type) ? tw_mtl_peer_find(comm, rank) : NULL;

    return tw_likely(ep && length <= tw_mtl.max_short && mode != MCA_PML_BASE_SEND_SYNCHRONOUS) &&
           uct_ep_tag_eager_short(ep, tw_mtl_tag_pack(tw_mtl_context(comm), comm->c_my_rank, tag),
                                  tw_mtl_type_first_byte(buffer, type), length) == UCS_OK;
}

int tw_mtl_pml_send(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                    mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    if (tw_likely(send_fast(buffer, count, type, rank, tag, mode, comm)))
        return OMPI_SUCCESS;
    return send_and_wait(&(struct tw_mtl_call){buffer, count, type, rank, tag, mode}, comm);
}

/*
 * Credits come back only by a poll. Without one, a long burst of MPI_Isend would queue up while its
 * receiver idles. A collective, known by its negative tag, must not poll here: it may hold a lock
 * that the completion of another request takes.
 */
static void poll_in_burst(int tag)
{
    static unsigned sends_per_poll = 1;

    if (opal_using_threads() || tag < 0 || tw_mtl.queued_sends < sends_per_poll)
        return;
    tw_mtl.queued_sends = 0;
    /* An idle poll may give the core away, so polls get rarer while the receiver is absent. */
    sends_per_poll = tw_mtl_progress() ? 1 : tw_min(2 * sends_per_poll, MOST_SENDS_PER_POLL);
}

int tw_mtl_pml_isend(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                     mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                     ompi_request_t **handle)
{
    if (tw_likely(send_fast(buffer, count, type, rank, tag, mode, comm))) {
        *handle = &ompi_request_empty;
        return OMPI_SUCCESS;
    }

    struct tw_mtl_pml_request *own = tw_mtl_pml_request_get(comm);

    if (!own)
        return OMPI_ERR_OUT_OF_RESOURCE;
    *handle = &own->ompi;
    send_start(&own->request, &(struct tw_mtl_call){buffer, count, type, rank, tag, mode}, comm);
    poll_in_burst(tag);
    return OMPI_SUCCESS;
}

static int persistent_start(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        struct tw_mtl_pml_request *own = (void *)requests[i];
        const struct tw_mtl_call *call = &own->persistent;
        ompi_communicator_t *comm = own->ompi.req_mpi_object.comm;

        /*
         * Only the general path runs a callback, which one of Open MPI's components may have set.
         */
        if (!own->ompi.req_complete_cb && send_fast(call->buffer, call->count, call->type,
                                                    call->rank, call->tag, call->mode, comm)) {
            own->ompi.req_complete = REQUEST_COMPLETED;
            own->ompi.req_state = OMPI_REQUEST_ACTIVE;
            own->ompi.req_status.MPI_ERROR = MPI_SUCCESS;
        } else {
            tw_mtl_pml_request_restart(own);
            send_start(&own->request, call, comm);
        }
    }
    return OMPI_SUCCESS;
}

int tw_mtl_pml_isend_init(const void *buffer, size_t count, ompi_datatype_t *type, int rank,
                          int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                          ompi_request_t **handle)
{
    return tw_mtl_pml_request_create_persistent(
        &(struct tw_mtl_call){buffer, count, type, rank, tag, mode}, comm, persistent_start,
        handle);
}
