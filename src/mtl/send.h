/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends: eager, synchronous and by rendezvous. */
#pragma once

#include "mtl/peer.h"
#include "mtl/request.h"

/* The request has its buffer. It always completes, with an MPI error if it must. */
void tw_mtl_send_start(struct tw_mtl_request *request, ompi_communicator_t *comm, int rank, int tag,
                       mca_pml_base_send_mode_t mode);

ucs_status_t tw_mtl_send_on_release(void *argument, void *data, size_t length, unsigned flags);

int tw_mtl_send(mca_mtl_base_module_t *module, ompi_communicator_t *comm, int rank, int tag,
                opal_convertor_t *convertor, mca_pml_base_send_mode_t mode);
int tw_mtl_isend(mca_mtl_base_module_t *module, ompi_communicator_t *comm, int rank, int tag,
                 opal_convertor_t *convertor, mca_pml_base_send_mode_t mode, bool blocking,
                 mca_mtl_request_t *mtl_request);

/* Sends a short message without a request, if the queue has room for it now. */
TW_INLINE bool tw_mtl_send_at_once(const void *data, size_t length, ompi_communicator_t *comm,
                                   int rank, int tag, mca_pml_base_send_mode_t mode)
{
    if (length > tw_mtl.max_short || mode == MCA_PML_BASE_SEND_SYNCHRONOUS)
        return false;

    uct_tag_t packed = tw_mtl_tag_pack(comm->c_contextid, comm->c_my_rank, tag);

    tw_mtl_enter();
    uct_ep_h ep = tw_mtl_peer_find(comm, rank);
    bool sent = ep && uct_ep_tag_eager_short(ep, packed, data, length) == UCS_OK;
    tw_mtl_leave();
    return sent;
}
