/* SPDX-License-Identifier: BSD-3-Clause */
/* One endpoint per process: within the host from the start, and beyond it from its first use. */
#pragma once

#include "mtl/mtl.h"

#include <ompi/proc/proc.h>

int tw_mtl_peer_publish_self(void);

/* NULL if the process cannot be reached, having said why. */
uct_ep_h tw_mtl_peer_connect(ompi_communicator_t *comm, int rank);

int tw_mtl_add_procs(mca_mtl_base_module_t *module, size_t count, ompi_proc_t **procs);
int tw_mtl_del_procs(mca_mtl_base_module_t *module, size_t count, ompi_proc_t **procs);
void tw_mtl_peer_close_all(void);

ucs_status_t tw_mtl_peer_on_failure(void *argument, uct_ep_h ep, ucs_status_t status);

/* NULL before the first use. */
TW_INLINE uct_ep_h tw_mtl_peer_find(ompi_communicator_t *comm, int rank)
{
    const ompi_proc_t *proc = comm->c_remote_group->grp_proc_pointers[rank];

    return tw_unlikely(ompi_proc_is_sentinel((ompi_proc_t *)proc))
               ? NULL
               : proc->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL];
}

TW_INLINE uct_ep_h tw_mtl_peer_get(ompi_communicator_t *comm, int rank)
{
    return tw_mtl_peer_find(comm, rank) ?: tw_mtl_peer_connect(comm, rank);
}
