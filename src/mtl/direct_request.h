/* SPDX-License-Identifier: BSD-3-Clause */
/* The MPI request behind a direct call. */
#pragma once

#include "mtl/request.h"

/* The arguments of a send. */
struct tw_mtl_send_call {
    const void *buffer;
    size_t count;
    ompi_datatype_t *type;
    int rank;
    int tag;
    mca_pml_base_send_mode_t mode;
};

struct tw_mtl_direct_request {
    ompi_request_t ompi;
    int32_t holders; /* the program, and the transfer in progress */
    struct tw_mtl_direct_request *next_spare;
    struct tw_mtl_request request;
    struct tw_mtl_send_call persistent;
};

/* Free requests, in a process without threads. */
extern struct tw_mtl_direct_request *tw_mtl_direct_spares __attribute__((visibility("hidden")));

int tw_mtl_direct_requests_init(void);
void tw_mtl_direct_requests_cleanup(void);

TW_INLINE void tw_mtl_direct_request_activate(struct tw_mtl_direct_request *direct,
                                              ompi_communicator_t *comm)
{
    /* A free request is not persistent, and has no callback. */
    direct->ompi.req_complete = REQUEST_PENDING;
    direct->ompi.req_state = OMPI_REQUEST_ACTIVE;
    direct->ompi.req_mpi_object.comm = comm;
    direct->ompi.req_status.MPI_ERROR = MPI_SUCCESS; /* read while pending, when another fails */
    direct->holders = 2;
}

/* The request is active, and held by both the program and the transfer. NULL if memory is out. */
struct tw_mtl_direct_request *tw_mtl_direct_request_get(ompi_communicator_t *comm);

/* The same without a call, for a process without threads. NULL if no request is free. */
TW_INLINE struct tw_mtl_direct_request *tw_mtl_direct_request_get_alone(ompi_communicator_t *comm)
{
    struct tw_mtl_direct_request *direct = tw_mtl_direct_spares;

    if (tw_likely(direct)) {
        tw_mtl_direct_spares = direct->next_spare;
        ((opal_object_t *)comm)->obj_reference_count++;
        tw_mtl_direct_request_activate(direct, comm);
    }
    return direct;
}
