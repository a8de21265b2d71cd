/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's sends in every mode, without pml/cm in between. */
#pragma once

#include "mtl/mtl.h"

int tw_mtl_pml_send(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                    mca_pml_base_send_mode_t mode, ompi_communicator_t *comm);
int tw_mtl_pml_isend(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
                     mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                     ompi_request_t **handle);
int tw_mtl_pml_isend_init(const void *buffer, size_t count, ompi_datatype_t *type, int rank,
                          int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                          ompi_request_t **handle);
