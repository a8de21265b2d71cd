/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The windows of MPI_Win_allocate and MPI_Win_allocate_shared, for an MPICH that takes each rank
 * for a host of its own. The stub puts them in memory that the ranks of a host share, as MPICH
 * would have. To MPICH each is a window from MPI_Win_create, and the program sees the flavor that
 * it asked for.
 */
#pragma once

#include "stub/mpich/replace.h"

#include <pthread.h>

/* One rank's part of a window. The ranks exchange these, and each then fills in the addresses. */
struct tw_window_part {
    uint64_t host;
    MPI_Aint size;
    MPI_Aint unit;
    MPI_Aint span; /* the size, with any padding */
    int memory_id; /* of the memory that this rank has attached, or -1 */
    char *base;    /* NULL if it is empty or on another host */
    /* Makes accumulates atomic. It is NULL if the window spans hosts, which cannot share it. */
    pthread_mutex_t *lock;
};

struct tw_window {
    int handle;
    int flavor;
    int ranks;
    char *memory; /* of all parts on this host */
    struct tw_window_part parts[];
};

/* MPI_Win_create, for a WINDOW that has its memory. It destroys WINDOW if it fails. */
int tw_window_create(struct tw_window *window, const struct tw_window_part *own, MPI_Handle info,
                     MPI_Handle comm, int *handle);
void tw_window_destroy(struct tw_window *window);

/* NULL if MPICH made that window by itself. */
struct tw_window *tw_window_find(MPI_Handle handle);
