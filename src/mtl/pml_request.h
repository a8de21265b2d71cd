/* SPDX-License-Identifier: BSD-3-Clause */
/* The MPI requests of the calls that pml.h takes from pml/cm. */
#pragma once

#include "mtl/request.h"

/* The arguments of a send, or without MODE of a receive. */
struct tw_mtl_call {
    const void *buffer;
    size_t count;
    ompi_datatype_t *type;
    int rank;
    int tag;
    mca_pml_base_send_mode_t mode;
};

struct tw_mtl_pml_request {
    ompi_request_t ompi;
    int32_t holders; /* 1 for the program's handle, and 1 for a transfer in progress */
    struct tw_mtl_pml_request *next_spare;
    struct tw_mtl_request request;
    struct tw_mtl_call persistent;
};

/* Free requests, in a process without threads. */
extern struct tw_mtl_pml_request *tw_mtl_pml_spares __attribute__((visibility("hidden")));

int tw_mtl_pml_requests_init(void);
void tw_mtl_pml_requests_cleanup(void);

TW_INLINE void tw_mtl_pml_request_activate(struct tw_mtl_pml_request *own,
                                           ompi_communicator_t *comm)
{
    /* A free request is not persistent, and has no callback. */
    own->ompi.req_complete = REQUEST_PENDING;
    own->ompi.req_state = OMPI_REQUEST_ACTIVE;
    own->ompi.req_mpi_object.comm = comm;
    own->ompi.req_status.MPI_ERROR = MPI_SUCCESS; /* MPI_Waitall reads it if another fails */
    own->holders = 2;
}

/* The request is active, and held by both the program and the transfer. NULL if memory is out. */
struct tw_mtl_pml_request *tw_mtl_pml_request_get(ompi_communicator_t *comm);

/* Makes an inactive persistent request, which START will start. */
int tw_mtl_pml_request_create_persistent(const struct tw_mtl_call *call, ompi_communicator_t *comm,
                                         ompi_request_start_fn_t start, ompi_request_t **handle);

TW_INLINE void tw_mtl_pml_request_restart(struct tw_mtl_pml_request *own)
{
    OPAL_THREAD_ADD_FETCH32(&own->holders, 1);
    own->ompi.req_complete = REQUEST_PENDING;
    own->ompi.req_state = OMPI_REQUEST_ACTIVE;
    own->ompi.req_status.MPI_ERROR = MPI_SUCCESS;
}

/*
 * The fast path of tw_mtl_pml_request_get, for a process without threads.
 * NULL if no request is free.
 */
TW_INLINE struct tw_mtl_pml_request *tw_mtl_pml_request_get_fast(ompi_communicator_t *comm)
{
    struct tw_mtl_pml_request *own = tw_mtl_pml_spares;

    if (tw_likely(own)) {
        tw_mtl_pml_spares = own->next_spare;
        ((opal_object_t *)comm)->obj_reference_count++;
        tw_mtl_pml_request_activate(own, comm);
    }
    return own;
}
