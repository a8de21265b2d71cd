/* SPDX-License-Identifier: BSD-3-Clause */
/* Receives: each takes a message that is waiting, or is posted to the iface, or is held. */
#pragma once

#include "base/copy.h"
#include "mtl/request.h"
#include "port/wire.h"

/* A receive of up to this size needs no memory key: its data comes in the transport's buffer. */
#define TW_MTL_MAX_KEYLESS TW_SOFTWARE_RNDV_MAX

/* Once for a request, however many receives it then serves. */
void tw_mtl_receive_init(struct tw_mtl_request *request);

/* The iface's completed_cb. */
void tw_mtl_receive_on_landed(uct_tag_context_t *context, uct_tag_t tag, uint64_t immediate,
                              size_t length, void *data, ucs_status_t status);

/* These two give a receive its message. OFFER may be unaligned. */
void tw_mtl_receive_eager(struct tw_mtl_request *request, uct_tag_t tag, uint64_t send_id,
                          const void *data, size_t length);
void tw_mtl_receive_offer(struct tw_mtl_request *request, uct_tag_t tag, const void *offer);

/* The request has its buffer. It always completes, so the result is OMPI_SUCCESS. */
int tw_mtl_receive_start(struct tw_mtl_request *request, ompi_communicator_t *comm, int source,
                         int tag);

/* Its fast path, for a process without threads, if tw_mtl_receive_can_start_fast. */
int tw_mtl_receive_start_fast(struct tw_mtl_request *request, ompi_communicator_t *comm, int source,
                              int tag);

/* Whether a contiguous receive that finds no message can be posted, with no registration. */
TW_INLINE bool tw_mtl_receive_can_start_fast(size_t length)
{
    return length <= tw_mtl.max_ready && !tw_mtl.held.count && !tw_mtl_has_two_paths();
}

/*
 * The request has its buffer, and gets the probed message. The handle's reference to its
 * communicator passes to the caller.
 */
void tw_mtl_receive_probed(struct tw_mtl_request *request, ompi_message_t **handle);

int tw_mtl_irecv(mca_mtl_base_module_t *module, ompi_communicator_t *comm, int source, int tag,
                 opal_convertor_t *convertor, mca_mtl_request_t *mtl_request);
int tw_mtl_imrecv(mca_mtl_base_module_t *module, opal_convertor_t *convertor,
                  ompi_message_t **handle, mca_mtl_request_t *mtl_request);
int tw_mtl_cancel(mca_mtl_base_module_t *module, mca_mtl_request_t *mtl_request, int flag);

TW_INLINE struct tw_mtl_selector tw_mtl_selector_make(ompi_communicator_t *comm, int source,
                                                      int tag)
{
    unsigned pattern = 0;

    if (source == MPI_ANY_SOURCE) {
        pattern = TW_MTL_ANY_SOURCE;
        source = 0;
    }
    if (tw_unlikely(tag == MPI_ANY_TAG)) {
        pattern |= TW_MTL_ANY_TAG;
        tag = 0;
    }
    return (struct tw_mtl_selector){tw_mtl_tag_pack(tw_mtl_context(comm), source, tag), pattern};
}

TW_INLINE void tw_mtl_status_describe(ompi_status_public_t *status, uct_tag_t tag, size_t length)
{
    status->MPI_SOURCE = tw_mtl_tag_source(tag);
    status->MPI_TAG = tw_mtl_tag_value(tag);
    status->_cancelled = false;
    status->_ucount = length;
}

/*
 * The fast path of a completed_cb, for a process without threads. It runs no callback that could
 * call MPI, so it need not wait for tw_mtl_leave. The caller marks its request as complete.
 */
TW_INLINE bool tw_mtl_receive_can_land_fast(const struct tw_mtl_request *request,
                                            uint64_t immediate, ucs_status_t status)
{
    return tw_likely(status == UCS_OK && !immediate && !request->flags && !opal_using_threads());
}

TW_INLINE void tw_mtl_receive_land_fast(struct tw_mtl_request *request,
                                        ompi_status_public_t *status, uct_tag_t tag,
                                        const void *data, size_t length)
{
    tw_mtl.counters.bytes += length;
    tw_mtl_status_describe(status, tag, length);
    if (tw_likely(data))
        tw_copy(request->data, data, length);
}
