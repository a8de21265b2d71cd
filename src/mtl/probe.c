/* SPDX-License-Identifier: BSD-3-Clause */
/* Probes, which look at the unexpected queue. */
#include "mtl/probe.h"

#include "mtl/receive.h"

#include <opal/runtime/opal_progress.h>

/* With HANDLE, the message leaves the queue and belongs to the handle. */
static TW_NOINLINE void probe_report(struct tw_unexpected_entry *entry, unsigned pattern,
                                     ompi_message_t *handle, ompi_status_public_t *status)
{
    struct tw_mtl_message *message = entry->message;

    if (status != MPI_STATUS_IGNORE)
        tw_mtl_status_describe(status, message->tag, message->length);
    if (!handle)
        return;
    tw_unexpected_remove(&tw_mtl.unexpected.messages, entry);
    tw_mtl.counters.probed++;
    tw_mtl.counters.wildcards += pattern != 0;
    handle->req_ptr = message;
    handle->peer = tw_mtl_tag_source(message->tag);
    handle->count = message->length;
}

TW_INLINE bool probe_queue(struct tw_mtl_selector selector, ompi_message_t *handle,
                           ompi_status_public_t *status, bool counts)
{
    tw_mtl_enter();

    struct tw_unexpected_entry *entry = tw_mtl_unexpected_find(&tw_mtl.unexpected, selector);

    tw_mtl.counters.probes += counts;
    if (entry)
        probe_report(entry, selector.pattern, handle, status);
    tw_mtl_leave();
    return entry != NULL;
}

/* pml/cm drives no progress for a program that polls with MPI_Iprobe. */
TW_INLINE bool probe(struct tw_mtl_selector selector, ompi_message_t *handle,
                     ompi_status_public_t *status)
{
    if (probe_queue(selector, handle, status, true))
        return true;
    opal_progress();
    return probe_queue(selector, handle, status, false);
}

int tw_mtl_iprobe(mca_mtl_base_module_t *module TW_UNUSED, ompi_communicator_t *comm, int source,
                  int tag, int *found, ompi_status_public_t *status)
{
    *found = probe(tw_mtl_selector_make(comm, source, tag), NULL, status);
    return OMPI_SUCCESS;
}

int tw_mtl_improbe(mca_mtl_base_module_t *module TW_UNUSED, ompi_communicator_t *comm, int source,
                   int tag, int *found, ompi_message_t **handle, ompi_status_public_t *status)
{
    ompi_message_t *fresh = ompi_message_alloc();

    if (!fresh)
        return OMPI_ERR_OUT_OF_RESOURCE;
    tw_mtl_fence_acquire();
    *found = probe(tw_mtl_selector_make(comm, source, tag), fresh, status);
    if (*found) {
        OBJ_RETAIN(comm);
        fresh->comm = comm;
        *handle = fresh;
    } else {
        ompi_message_return(fresh);
        *handle = MPI_MESSAGE_NULL;
    }
    return OMPI_SUCCESS;
}
