/* SPDX-License-Identifier: BSD-3-Clause */
/* Probes, which look at the unexpected queue. */
#include "mtl/probe.h"

#include "mtl/receive.h"

/* With HANDLE, the message leaves the queue and belongs to the handle. */
static void probe_report(struct tw_unexpected_entry *entry, unsigned pattern,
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

static TW_NOINLINE bool probe_search(ompi_communicator_t *comm, int source, int tag,
                                     ompi_message_t *handle, ompi_status_public_t *status)
{
    const struct tw_mtl_selector selector = tw_mtl_selector_make(comm, source, tag);

    tw_mtl_enter();

    struct tw_unexpected_entry *entry = tw_mtl_unexpected_find(&tw_mtl.unexpected, selector);

    if (entry)
        probe_report(entry, selector.pattern, handle, status);
    tw_mtl_leave();
    return entry != NULL;
}

/* It polls once, or if it BLOCKS until it finds a message. */
TW_INLINE bool probe(ompi_communicator_t *comm, int source, int tag, ompi_message_t *handle,
                     ompi_status_public_t *status, bool blocks)
{
    if (tw_unlikely(tw_mtl.prints_counters)) {
        tw_mtl_enter();
        tw_mtl.counters.probes++;
        tw_mtl_leave();
    }
    for (bool polls = true;; polls = blocks) {
        if ((opal_using_threads() || !tw_unexpected_is_empty(&tw_mtl.unexpected.messages)) &&
            probe_search(comm, source, tag, handle, status))
            return true;
        if (!polls)
            return false;
        tw_mtl_poll();
    }
}

static int probe_and_take(ompi_communicator_t *comm, int source, int tag, int *found,
                          ompi_message_t **handle, ompi_status_public_t *status, bool blocks)
{
    ompi_message_t *fresh = ompi_message_alloc();

    if (!fresh)
        return OMPI_ERR_OUT_OF_RESOURCE;
    tw_mtl_fence_acquire();
    *found = probe(comm, source, tag, fresh, status, blocks);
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

int tw_mtl_iprobe(mca_mtl_base_module_t *module TW_UNUSED, ompi_communicator_t *comm, int source,
                  int tag, int *found, ompi_status_public_t *status)
{
    return tw_mtl_pml_iprobe(source, tag, comm, found, status);
}

int tw_mtl_improbe(mca_mtl_base_module_t *module TW_UNUSED, ompi_communicator_t *comm, int source,
                   int tag, int *found, ompi_message_t **handle, ompi_status_public_t *status)
{
    return probe_and_take(comm, source, tag, found, handle, status, false);
}

int tw_mtl_pml_iprobe(int source, int tag, ompi_communicator_t *comm, int *found,
                      ompi_status_public_t *status)
{
    *found = probe(comm, source, tag, NULL, status, false);
    return OMPI_SUCCESS;
}

int tw_mtl_pml_probe(int source, int tag, ompi_communicator_t *comm, ompi_status_public_t *status)
{
    probe(comm, source, tag, NULL, status, true);
    return OMPI_SUCCESS;
}

int tw_mtl_pml_mprobe(int source, int tag, ompi_communicator_t *comm, ompi_message_t **handle,
                      ompi_status_public_t *status)
{
    return probe_and_take(comm, source, tag, &(int){0}, handle, status, true);
}
