/* SPDX-License-Identifier: BSD-3-Clause */
/* Probes, which look at the unexpected queue. */
#pragma once

#include "mtl/mtl.h"

int tw_mtl_iprobe(mca_mtl_base_module_t *module, ompi_communicator_t *comm, int source, int tag,
                  int *found, ompi_status_public_t *status);
int tw_mtl_improbe(mca_mtl_base_module_t *module, ompi_communicator_t *comm, int source, int tag,
                   int *found, ompi_message_t **handle, ompi_status_public_t *status);
int tw_mtl_pml_iprobe(int source, int tag, ompi_communicator_t *comm, int *found,
                      ompi_status_public_t *status);
int tw_mtl_pml_probe(int source, int tag, ompi_communicator_t *comm, ompi_status_public_t *status);
int tw_mtl_pml_mprobe(int source, int tag, ompi_communicator_t *comm, ompi_message_t **handle,
                      ompi_status_public_t *status);
