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
