/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's common sends and receives, without pml/cm in between. */
#include "mtl/direct.h"

#include "mtl/direct_request.h"
#include "mtl/receive.h"
#include "mtl/send.h"

#include <ompi/mca/pml/base/base.h>
#include <ompi/mca/pml/pml.h>
#include <string.h>

static mca_pml_base_module_t cm;

TW_INLINE bool is_contiguous(const ompi_datatype_t *type, size_t count)
{
    return tw_likely(type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS) ||
           (count == 1 && (type->super.flags & OPAL_DATATYPE_FLAG_CONTIGUOUS));
}

/* The case that the shortest paths are for. */
TW_INLINE bool is_plain(const ompi_datatype_t *type)
{
    return tw_likely((type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS) && !opal_using_threads());
}

TW_INLINE const char *first_byte(const void *buffer, const ompi_datatype_t *type)
{
    return (const char *)buffer + type->super.true_lb;
}

static int direct_recv(void *buffer, size_t count, ompi_datatype_t *type, int source, int tag,
                       ompi_communicator_t *comm, ompi_status_public_t *status)
{
    struct tw_mtl_blocking call;

    if (!is_contiguous(type, count))
        return cm.pml_recv(buffer, count, type, source, tag, comm, status);
    tw_mtl_blocking_init(&call);
    tw_mtl_request_set_buffer(&call.request, first_byte(buffer, type), count * type->super.size);
    tw_mtl_receive_start(&call.request, comm, source, tag);

    int result = tw_mtl_blocking_wait(&call);

    if (status != MPI_STATUS_IGNORE)
        OMPI_COPY_STATUS(status, call.ompi.req_status, false)
    return result;
}

static TW_NOINLINE int irecv_any(void *buffer, size_t count, ompi_datatype_t *type, int source,
                                 int tag, ompi_communicator_t *comm, ompi_request_t **handle)
{
    if (!is_contiguous(type, count))
        return cm.pml_irecv(buffer, count, type, source, tag, comm, handle);

    struct tw_mtl_direct_request *direct = tw_mtl_direct_request_get(comm);

    if (!direct)
        return OMPI_ERR_OUT_OF_RESOURCE;
    *handle = &direct->ompi;
    tw_mtl_request_set_buffer(&direct->request, first_byte(buffer, type), count * type->super.size);
    return tw_mtl_receive_start(&direct->request, comm, source, tag);
}

static int direct_irecv(void *buffer, size_t count, ompi_datatype_t *type, int source, int tag,
                        ompi_communicator_t *comm, ompi_request_t **handle)
{
    struct tw_mtl_direct_request *direct =
        is_plain(type) ? tw_mtl_direct_request_get_alone(comm) : NULL;

    if (tw_unlikely(!direct))
        return irecv_any(buffer, count, type, source, tag, comm, handle);
    *handle = &direct->ompi;
    tw_mtl_request_set_buffer(&direct->request, first_byte(buffer, type), count * type->super.size);
    return tw_mtl_receive_start(&direct->request, comm, source, tag);
}

static int send_pack(struct tw_mtl_request *request, const struct tw_mtl_send_call *call)
{
    opal_convertor_t convertor;

    OBJ_CONSTRUCT(&convertor, opal_convertor_t);
    opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, &call->type->super,
                                             call->count, call->buffer, 0, &convertor);

    int result = tw_mtl_request_pack(request, &convertor);

    OBJ_DESTRUCT(&convertor);
    return result;
}

/* The request always completes. */
static void send_start(struct tw_mtl_request *request, const struct tw_mtl_send_call *call,
                       ompi_communicator_t *comm)
{
    ompi_status_public_t *status = tw_mtl_request_status(request);

    *status = ompi_status_empty;
    tw_mtl_request_set_buffer(request, first_byte(call->buffer, call->type),
                              call->count * call->type->super.size);
    if (call->mode == MCA_PML_BASE_SEND_BUFFERED) {
        status->MPI_ERROR = ompi_errcode_get_mpi_code(cm.pml_send(
            call->buffer, call->count, call->type, call->rank, call->tag, call->mode, comm));
    } else if (is_contiguous(call->type, call->count) || send_pack(request, call) == OMPI_SUCCESS) {
        tw_mtl_send_start(request, comm, call->rank, call->tag, call->mode);
        return;
    } else {
        status->MPI_ERROR = MPI_ERR_NO_MEM;
    }
    request->super.completion_callback(&request->super);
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
    uct_ep_h ep = is_plain(type) ? tw_mtl_peer_find(comm, rank) : NULL;

    return tw_likely(ep && length <= tw_mtl.max_short && mode != MCA_PML_BASE_SEND_SYNCHRONOUS) &&
           uct_ep_tag_eager_short(ep, tw_mtl_tag_pack(comm->c_contextid, comm->c_my_rank, tag),
                                  first_byte(buffer, type), length) == UCS_OK;
}

static int direct_send(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                       mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    if (tw_likely(send_at_once(buffer, count, type, rank, tag, mode, comm)))
        return OMPI_SUCCESS;
    return send_and_wait(&(struct tw_mtl_send_call){buffer, count, type, rank, tag, mode}, comm);
}

static int direct_isend(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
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

/* Not for speed: pml/cm's own persistent buffered send repeats the data of its first start. */
static int direct_isend_init(const void *buffer, size_t count, ompi_datatype_t *type, int rank,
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

/* Open MPI's own components start their requests through the table, and not by req_start. */
static int direct_start(size_t count, ompi_request_t **requests)
{
    int result = OMPI_SUCCESS;

    for (size_t i = 0; i < count && result == OMPI_SUCCESS; i++) {
        if (requests[i] && requests[i]->req_type == OMPI_REQUEST_PML)
            result = requests[i]->req_start(1, &requests[i]);
    }
    return result;
}

int tw_mtl_direct_install(void)
{
    /* A component that wraps pml/cm, to monitor or log, has to see every call. */
    if (strcmp(mca_pml_base_selected_component.pmlm_version.mca_component_name, "cm") != 0)
        return OMPI_SUCCESS;
    if (tw_mtl_direct_requests_init() != OPAL_SUCCESS)
        return OMPI_ERR_OUT_OF_RESOURCE;
    cm = mca_pml;
    mca_pml.pml_recv = direct_recv;
    mca_pml.pml_irecv = direct_irecv;
    mca_pml.pml_send = direct_send;
    mca_pml.pml_isend = direct_isend;
    mca_pml.pml_isend_init = direct_isend_init;
    mca_pml.pml_start = direct_start;
    return OMPI_SUCCESS;
}

void tw_mtl_direct_remove(void)
{
    if (mca_pml.pml_recv != direct_recv)
        return;
    mca_pml = cm;
    tw_mtl_direct_requests_cleanup();
}
