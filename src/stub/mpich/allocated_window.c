/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * MPI_Win_allocate, for an MPICH that takes each rank for a host of its own. It would take the
 * memory from malloc. What the transport allocates is mapped by its peers, so a put or a get is one
 * copy, as on MPICH's own shared memory.
 */
#include "base/compiler.h"
#include "stub/mpich.h"
#include "stub/mpich/hosts.h"
#include "stub/mpich/windows.h"

#include <stdlib.h>
#include <ucp/api/ucp.h>

struct allocated_window {
    struct tw_window base;
    void *address;
    ucp_mem_h memory; /* NULL once it is MPICH's, which unmaps it with the window */
};

ucp_context_h tw_mpich_context;

/* The one that this thread is creating. */
static _Thread_local struct allocated_window *newest;

/* MPICH would register the memory again, and get a key by which peers cannot map it. */
TW_EXPORT ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t *params,
                                   ucp_mem_h *memh_p)
{
    struct allocated_window *window = newest;

    if (!window || context != tw_mpich_context ||
        !(params->field_mask & UCP_MEM_MAP_PARAM_FIELD_ADDRESS) ||
        params->address != window->address)
        return TW_NEXT(ucp_mem_map)(context, params, memh_p);
    *memh_p = window->memory;
    window->memory = NULL;
    newest = NULL;
    return UCS_OK;
}

static void destroy(struct tw_window *base)
{
    struct allocated_window *window = tw_container_of(base, struct allocated_window, base);

    if (window->memory)
        TW_NEXT(ucp_mem_unmap)(tw_mpich_context, window->memory);
    free(window);
}

/* NULL if there is no memory. */
static struct allocated_window *make(size_t size)
{
    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS,
        .length = size,
        .flags = UCP_MEM_MAP_ALLOCATE,
    };
    ucp_mem_attr_t attr = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    struct allocated_window *window = calloc(1, sizeof(*window));

    if (!window ||
        (size > 0 && TW_NEXT(ucp_mem_map)(tw_mpich_context, &params, &window->memory) != UCS_OK)) {
        free(window);
        return NULL;
    }
    if (size > 0)
        TW_NEXT(ucp_mem_query)(window->memory, &attr);
    window->base = (struct tw_window){.flavor = MPI_WIN_FLAVOR_ALLOCATE, .destroy = destroy};
    window->address = attr.address;
    return window;
}

/* Whatever cannot be done here goes to MPICH, which raises the error. */
static int allocate(tw_window_allocate_fn *next, MPI_Aint size, MPI_Aint unit, MPI_Handle info,
                    MPI_Handle comm, void **base, int *handle)
{
    struct allocated_window *window;

    if (!tw_mpich_hosts_are_hidden || !tw_mpich_context || size < 0 || !base ||
        tw_mpich_info_has(info, "symheap_required", "true") || !(window = make(size)))
        return next(size, unit, info, comm, base, handle);
    *base = window->address;
    newest = window->memory ? window : NULL;

    const int status = tw_window_create(&window->base, *base, size, unit, info, comm, handle);

    newest = NULL;
    return status;
}

TW_WINDOW_INTERPOSE(Win_allocate, allocate)
