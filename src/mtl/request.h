/* SPDX-License-Identifier: BSD-3-Clause */
/* A send or a receive in progress: its buffer, its retries and its end. */
#pragma once

#include "mtl/gaps.h"
#include "mtl/wait.h"
#include "mtl/wire.h"

/* A request for an ordinary contiguous buffer has none of these. */
enum tw_mtl_request_flag {
    TW_MTL_IS_REGISTERED = 1,
    TW_MTL_HAS_GAPS = 2,
    TW_MTL_OWNS_CONVERTOR = 4,
    TW_MTL_IS_ATTACHED = 8, /* the data is a copy in MPI_Buffer_attach's memory */
};

/* Where a receive waits for its message, and so how it is cancelled. */
enum tw_mtl_place {
    TW_MTL_NOWHERE,
    TW_MTL_POSTED,
    TW_MTL_POSTED_FOR_NEIGHBOUR,
    TW_MTL_HELD,
};

struct tw_mtl_request {
    mca_mtl_request_t super;
    struct tw_mtl_request *next_finished;
    ompi_communicator_t *comm;
    char *data;    /* NULL with gaps */
    size_t length; /* of the message to send, or of the room to receive it */
    uint8_t flags;
    uint8_t place;
    bool synchronous;
    uct_tag_context_t context;

    /*
     * A small contiguous message needs none of the fields below, and so none of their cache lines.
     */
    struct tw_mtl_gaps gaps;
    uct_mem_h memh;
    uct_md_h md; /* of memh, with TW_MTL_IS_REGISTERED */
    uct_ep_h ep;
    uct_pending_req_t pending;
    uct_completion_t completion;
    union {
        struct {
            uct_tag_t tag;
            void *rendezvous;    /* the transport's handle, while the NIC may complete it */
            uint64_t receive_id; /* of a stream */
            size_t streamed;
        } send;
        struct {
            struct tw_mtl_offer offer;
            size_t fetched;
            size_t unpacked;
            struct tw_mtl_bounce *bounce;
            ucs_list_link_t bounce_link;
        } receive;
        struct tw_match_entry held;
    };
};

#define tw_mtl_request_of(pointer, member) tw_container_of(pointer, struct tw_mtl_request, member)

/* Sets the buffer from a convertor of pml/cm's, which outlives the request. */
void tw_mtl_request_set_convertor(struct tw_mtl_request *request, opal_convertor_t *convertor);

/* Sets a buffer with gaps. False without memory. */
bool tw_mtl_request_set_gaps(struct tw_mtl_request *request, const void *buffer, size_t count,
                             ompi_datatype_t *type, bool is_send);

/* Sets memh, for the buffer's lifetime. ACCESS is a set of UCT_MD_MEM_ACCESS_* flags. */
ucs_status_t tw_mtl_request_register(struct tw_mtl_request *request, const struct tw_mtl_path *path,
                                     unsigned access);

/*
 * Calls ATTEMPT now, and again from progress for as long as it returns UCS_ERR_NO_RESOURCE. Returns
 * true if it had to be queued.
 */
bool tw_mtl_request_issue(struct tw_mtl_request *request, uct_pending_callback_t attempt);

/* The same, but the first call too is from progress, after those that wait for the endpoint. */
void tw_mtl_request_queue(struct tw_mtl_request *request, uct_pending_callback_t attempt);

/*
 * For the end of an attempt: finishes the request unless more is to come.
 * The attempt returns this result.
 */
ucs_status_t tw_mtl_request_settle(struct tw_mtl_request *request, ucs_status_t status);

/* Finishes the request with an MPI error. */
void tw_mtl_request_fail(struct tw_mtl_request *request, ucs_status_t status);

TW_INLINE void tw_mtl_request_set_buffer(struct tw_mtl_request *request, const void *data,
                                         size_t length)
{
    request->data = (char *)data;
    request->length = length;
    request->flags = 0;
    request->place = TW_MTL_NOWHERE;
}

/* Sets the buffer from the arguments of an MPI call. False without memory. */
TW_INLINE bool tw_mtl_request_set_typed(struct tw_mtl_request *request, const void *buffer,
                                        size_t count, ompi_datatype_t *type, bool is_send)
{
    const size_t length = count * type->super.size;

    if (!tw_mtl_type_is_contiguous(type, count) && length > 0)
        return tw_mtl_request_set_gaps(request, buffer, count, type, is_send);
    tw_mtl_request_set_buffer(request, tw_mtl_type_first_byte(buffer, type), length);
    return true;
}

/* The request whose id begins an active message. */
TW_INLINE struct tw_mtl_request *tw_mtl_request_named(const void *message)
{
    void *request;

    memcpy(&request, message, sizeof(request));
    return request;
}

TW_INLINE ompi_status_public_t *tw_mtl_request_status(struct tw_mtl_request *request)
{
    return &request->super.ompi_req->req_status;
}

/* Under the lock. Open MPI hears of it at the next tw_mtl_leave. */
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
    tw_mtl_wait(&call->ompi);
    return call->ompi.req_status.MPI_ERROR;
}
