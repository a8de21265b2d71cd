/* SPDX-License-Identifier: BSD-3-Clause */
/* A send or a receive in progress: its buffer, its retries and its end. */
#pragma once

#include "mtl/mtl.h"
#include "mtl/wire.h"

#include <opal/datatype/opal_convertor.h>

/* What has to be undone when a request ends. */
enum tw_mtl_duty {
    TW_MTL_DEREGISTER = 1,
    TW_MTL_UNPACK = 2,
    TW_MTL_FREE = 4,
    TW_MTL_FREE_ATTACHED = 8, /* the data lies in MPI_Buffer_attach's memory */
};

struct tw_mtl_request {
    mca_mtl_request_t super;
    struct tw_mtl_request *next_finished;
    ompi_communicator_t *comm;
    char *data;    /* contiguous */
    size_t length; /* of the message to send, or of the room to receive it */
    uint8_t duties;
    bool cancellable;
    bool synchronous;
    uct_tag_context_t context;

    /* A small message touches nothing below. */
    opal_convertor_t *convertor;
    uct_mem_h memh;
    uct_ep_h ep;
    uct_pending_req_t pending;
    uct_completion_t completion;
    union {
        struct {
            uct_tag_t tag;
            void *rendezvous; /* the transport's handle, while the NIC may complete it */
        } send;
        struct {
            struct tw_mtl_offer offer;
            size_t fetched;
        } receive;
    };
};

#define tw_mtl_request_of(pointer, member) tw_container_of(pointer, struct tw_mtl_request, member)

/* These two set the buffer. Data with gaps goes through a contiguous copy. */
int tw_mtl_request_pack(struct tw_mtl_request *request, opal_convertor_t *convertor);
int tw_mtl_request_make_room(struct tw_mtl_request *request, opal_convertor_t *convertor);

/* Packs the convertor's data into the request's buffer. */
void tw_mtl_request_fill(struct tw_mtl_request *request, opal_convertor_t *convertor);

/* Sets memh, for the buffer's lifetime. ACCESS is a set of UCT_MD_MEM_ACCESS_* flags. */
ucs_status_t tw_mtl_request_register(struct tw_mtl_request *request, unsigned access);

/* Calls STEP now, and again from progress for as long as it returns UCS_ERR_NO_RESOURCE. True if it
 * had to be queued. */
bool tw_mtl_request_issue(struct tw_mtl_request *request, uct_pending_callback_t step);

/* Ends a step: finishes the request unless more is to come, and returns the step's result. */
ucs_status_t tw_mtl_request_settle(struct tw_mtl_request *request, ucs_status_t status);

/* Finishes the request with an MPI error. */
void tw_mtl_request_fail(struct tw_mtl_request *request, ucs_status_t status);

/* Drives progress until the request is complete. */
void tw_mtl_request_wait(ompi_request_t *request);

TW_INLINE void tw_mtl_request_set_buffer(struct tw_mtl_request *request, const void *data,
                                         size_t length)
{
    request->data = (char *)data;
    request->length = length;
    request->duties = 0;
    request->cancellable = false;
}

TW_INLINE ompi_status_public_t *tw_mtl_request_status(struct tw_mtl_request *request)
{
    return &request->super.ompi_req->req_status;
}

TW_INLINE void tw_mtl_request_finish(struct tw_mtl_request *request)
{
    request->next_finished = NULL;
    *tw_mtl.finished_end = request;
    tw_mtl.finished_end = &request->next_finished;
}

/* The request of a blocking call, on its stack. */
struct tw_mtl_blocking {
    ompi_request_t ompi;
    struct tw_mtl_request request;
};

void tw_mtl_blocking_complete(mca_mtl_request_t *request);

TW_INLINE void tw_mtl_blocking_init(struct tw_mtl_blocking *call)
{
    call->ompi.req_complete = REQUEST_PENDING;
    call->ompi.req_complete_cb = NULL;
    call->request.super = (mca_mtl_request_t){&call->ompi, tw_mtl_blocking_complete};
}

TW_INLINE int tw_mtl_blocking_wait(struct tw_mtl_blocking *call)
{
    tw_mtl_request_wait(&call->ompi);
    return call->ompi.req_status.MPI_ERROR;
}
