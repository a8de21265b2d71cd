/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's receives without pml/cm in between, and the table that leads to them. */
#include "mtl/pml.h"

#include "mtl/gaps.h"
#include "mtl/pml_request.h"
#include "mtl/pml_send.h"
#include "mtl/probe.h"
#include "mtl/receive.h"

#include <ompi/mca/pml/base/base.h>
#include <string.h>

static mca_pml_base_module_t original;

static void blocking_on_landed(uct_tag_context_t *context, uct_tag_t tag, uint64_t immediate,
                               size_t length, void *data, ucs_status_t status)
{
    struct tw_mtl_blocking *call =
        tw_container_of(context, struct tw_mtl_blocking, request.context);

    /* If Open MPI does the waiting, it has put its own object in place of REQUEST_PENDING. */
    if (tw_mtl_receive_can_land_fast(&call->request, immediate, status) &&
        call->ompi.req_complete == REQUEST_PENDING) {
        call->ompi.req_complete = REQUEST_COMPLETED;
        call->ompi.req_status.MPI_ERROR = MPI_SUCCESS;
        tw_mtl_receive_land_fast(&call->request, &call->ompi.req_status, tag, data, length);
    } else {
        tw_mtl_receive_on_landed(context, tag, immediate, length, data, status);
    }
}

TW_INLINE int receive_wait(struct tw_mtl_blocking *call, ompi_status_public_t *status)
{
    const int result = tw_mtl_blocking_wait(call);

    if (status != MPI_STATUS_IGNORE)
        OMPI_COPY_STATUS(status, call->ompi.req_status, false)
    return result;
}

static TW_FLATTEN int pml_recv(void *buffer, size_t count, ompi_datatype_t *type, int source,
                               int tag, ompi_communicator_t *comm, ompi_status_public_t *status)
{
    struct tw_mtl_blocking call;

    if (!tw_mtl_request_set_typed(&call.request, buffer, count, type, false))
        return OMPI_ERR_OUT_OF_RESOURCE;
    tw_mtl_blocking_init(&call);
    tw_mtl_receive_init(&call.request);
    call.request.context.completed_cb = blocking_on_landed;
    tw_mtl_receive_start(&call.request, comm, source, tag);
    return receive_wait(&call, status);
}

static int pml_mrecv(void *buffer, size_t count, ompi_datatype_t *type, ompi_message_t **handle,
                     ompi_status_public_t *status)
{
    ompi_communicator_t *comm = (*handle)->comm;
    struct tw_mtl_blocking call;

    if (!tw_mtl_request_set_typed(&call.request, buffer, count, type, false))
        return OMPI_ERR_OUT_OF_RESOURCE;
    tw_mtl_blocking_init(&call);
    tw_mtl_receive_probed(&call.request, handle);

    const int result = receive_wait(&call, status);

    OBJ_RELEASE(comm);
    return result;
}

static TW_NOINLINE int irecv_general(void *buffer, size_t count, ompi_datatype_t *type, int source,
                                     int tag, ompi_communicator_t *comm, ompi_request_t **handle)
{
    struct tw_mtl_pml_request *own = tw_mtl_pml_request_get(comm);

    if (!own)
        return OMPI_ERR_OUT_OF_RESOURCE;
    if (!tw_mtl_request_set_typed(&own->request, buffer, count, type, false)) {
        own->holders = 1;
        ompi_request_free(&(ompi_request_t *){&own->ompi});
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    *handle = &own->ompi;
    return tw_mtl_receive_start(&own->request, comm, source, tag);
}

static TW_FLATTEN int pml_irecv(void *buffer, size_t count, ompi_datatype_t *type, int source,
                                int tag, ompi_communicator_t *comm, ompi_request_t **handle)
{
    const size_t length = count * type->super.size;
    struct tw_mtl_pml_request *own =
        tw_mtl_type_suits_fast_path(type) && tw_mtl_receive_can_start_fast(length)
            ? tw_mtl_pml_request_get_fast(comm)
            : NULL;

    if (tw_unlikely(!own))
        return irecv_general(buffer, count, type, source, tag, comm, handle);
    *handle = &own->ompi;
    tw_mtl_request_set_buffer(&own->request, tw_mtl_type_first_byte(buffer, type), length);
    return tw_mtl_receive_start_fast(&own->request, comm, source, tag);
}

static int persistent_start(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        struct tw_mtl_pml_request *own = (void *)requests[i];
        const struct tw_mtl_call *call = &own->persistent;

        if (!tw_mtl_request_set_typed(&own->request, call->buffer, call->count, call->type, false))
            return OMPI_ERR_OUT_OF_RESOURCE;
        tw_mtl_pml_request_restart(own);
        tw_mtl_receive_start(&own->request, own->ompi.req_mpi_object.comm, call->rank, call->tag);
    }
    return OMPI_SUCCESS;
}

static int pml_irecv_init(void *buffer, size_t count, ompi_datatype_t *type, int source, int tag,
                          ompi_communicator_t *comm, ompi_request_t **handle)
{
    return tw_mtl_pml_request_create_persistent(
        &(struct tw_mtl_call){buffer, count, type, source, .tag = tag}, comm, persistent_start,
        handle);
}

/* Open MPI's own components start their requests through the table, and not by req_start. */
static int pml_start(size_t count, ompi_request_t **requests)
{
    int result = OMPI_SUCCESS;

    for (size_t i = 0; i < count && result == OMPI_SUCCESS; i++) {
        if (requests[i] && requests[i]->req_type == OMPI_REQUEST_PML)
            result = requests[i]->req_start(1, &requests[i]);
    }
    return result;
}

/* At every start, pml/cm's persistent buffered send would repeat the data of the first. */
static int isend_init_if_buffered(const void *buffer, size_t count, ompi_datatype_t *type, int rank,
                                  int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                                  ompi_request_t **handle)
{
    return (mode == MCA_PML_BASE_SEND_BUFFERED ? tw_mtl_pml_isend_init : original.pml_isend_init)(
        buffer, count, type, rank, tag, mode, comm, handle);
}

int tw_mtl_pml_install(bool wanted)
{
    /* A component that monitors or logs takes pml/cm's place, and has to see the calls. */
    const bool is_wrapped =
        strcmp(mca_pml_base_selected_component.pmlm_version.mca_component_name, "cm") != 0;

    if (tw_mtl_pml_requests_init() != OPAL_SUCCESS)
        return OMPI_ERR_OUT_OF_RESOURCE;
    original = mca_pml;
    if (wanted && !is_wrapped) {
        mca_pml.pml_recv = pml_recv;
        mca_pml.pml_irecv = pml_irecv;
        mca_pml.pml_irecv_init = pml_irecv_init;
        mca_pml.pml_iprobe = tw_mtl_pml_iprobe;
        mca_pml.pml_probe = tw_mtl_pml_probe;
        mca_pml.pml_mprobe = tw_mtl_pml_mprobe;
        mca_pml.pml_mrecv = pml_mrecv;
        mca_pml.pml_send = tw_mtl_pml_send;
        mca_pml.pml_isend = tw_mtl_pml_isend;
        mca_pml.pml_isend_init = tw_mtl_pml_isend_init;
        mca_pml.pml_start = pml_start;
        tw_mtl_waits_install();
        return OMPI_SUCCESS;
    }
    mca_pml.pml_isend_init = isend_init_if_buffered;
    if (opal_using_threads())
        tw_mtl_announce("calls go through pml cm, where MPI_Request_free of an active request "
                        "races with its completion in another thread");
    return OMPI_SUCCESS;
}

void tw_mtl_pml_remove(void)
{
    if (!original.pml_recv)
        return;
    mca_pml = original;
    tw_mtl_waits_remove();
    original.pml_recv = NULL;
    tw_mtl_pml_requests_cleanup();
}
