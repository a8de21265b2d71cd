/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The windows whose memory the stub allocates. To MPICH each is an ordinary one, from
 * MPI_Win_create. The program sees the flavor that it asked for.
 */
#pragma once

#include "stub/mpich/abi.h"

#include <stdbool.h>

struct tw_window {
    struct tw_window *next;
    int handle;
    int flavor;
    bool is_being_freed; /* a profiler's MPI_Win_free comes back as PMPI_Win_free */
    void (*destroy)(struct tw_window *window); /* once MPICH has freed it, or failed to make it */
};

/* The type of the calls that allocate a window. */
typedef int tw_window_allocate_fn(MPI_Aint size, MPI_Aint unit, MPI_Handle info, MPI_Handle comm,
                                  void **base, int *handle);

/* MPI_Win_create, for a WINDOW that has its flavor and its destroy. */
int tw_window_create(struct tw_window *window, void *base, MPI_Aint size, MPI_Aint unit,
                     MPI_Handle info, MPI_Handle comm, int *handle);

/* NULL if MPICH made that window by itself. */
struct tw_window *tw_window_find(MPI_Handle handle);

/*
 * Exports the call NAME and its form for large counts, and has HANDLER answer both. Open MPI has no
 * such form, but a program that looks for it at run time, as mpi4py does, finds the stub's. So it
 * falls back on the plain call.
 */
#define TW_WINDOW_INTERPOSE(name, handler)                                                         \
    static int handler##_large(tw_window_allocate_fn *next, TW_WINDOW_PARAMETERS)                  \
    {                                                                                              \
        return handler(next ?: tw_next_find("MPI_" #name), TW_WINDOW_ARGUMENTS);                   \
    }                                                                                              \
    TW_MPI_INTERPOSE(name, handler, (TW_WINDOW_PARAMETERS), (TW_WINDOW_ARGUMENTS))                 \
    TW_MPI_INTERPOSE(name##_c, handler##_large, (TW_WINDOW_PARAMETERS), (TW_WINDOW_ARGUMENTS))

#define TW_WINDOW_PARAMETERS                                                                       \
    MPI_Aint size, MPI_Aint unit, MPI_Handle info, MPI_Handle comm, void **base, int *handle
#define TW_WINDOW_ARGUMENTS size, unit, info, comm, base, handle
