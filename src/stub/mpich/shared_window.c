/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * MPI_Win_allocate_shared, for an MPICH that takes each rank for a host of its own. The window is
 * an ordinary one over each rank's part of a piece of shared memory.
 */
#include "base/compiler.h"
#include "base/host.h"
#include "stub/mpich.h"
#include "stub/mpich/hosts.h"
#include "stub/mpich/windows.h"

#include <stdlib.h>
#include <sys/shm.h>
#include <unistd.h>

/* What each rank tells the others. */
struct part {
    uint64_t host;
    MPI_Aint size;
    MPI_Aint unit;
    MPI_Aint span; /* the size, with any padding */
    int memory_id; /* of the memory that this rank has attached, or -1 */
};

struct shared_window {
    struct tw_window base;
    int ranks;
    char *memory;
    struct part parts[];
};

static struct shared_window *find(MPI_Handle handle)
{
    struct tw_window *window = tw_window_find(handle);

    return window && window->flavor == MPI_WIN_FLAVOR_SHARED
               ? tw_container_of(window, struct shared_window, base)
               : NULL;
}

static size_t offset_of(const struct shared_window *window, int rank)
{
    size_t offset = 0;

    while (rank-- > 0)
        offset += window->parts[rank].span;
    return offset;
}

/* As in MPICH, an empty part has no address. */
static void *base_of(const struct shared_window *window, int rank)
{
    return window->parts[rank].size ? window->memory + offset_of(window, rank) : NULL;
}

static void share(struct shared_window *window, const struct part *own, MPI_Handle comm)
{
    TW_MPI(Allgather)(own, sizeof(*own), MPI_BYTE, window->parts, sizeof(*own), MPI_BYTE, comm);
}

static int attach(struct shared_window *window, int id)
{
    void *memory = shmat(id, NULL, 0);

    if (memory == (void *)-1)
        return -1;
    window->memory = memory;
    return id;
}

/*
 * Returns the same on all ranks. Rank 0 marks the memory for removal at once, so that it cannot
 * leak; Linux still lets the others attach it.
 */
static bool map_on_all_ranks(struct shared_window *window, struct part *own, int rank,
                             MPI_Handle comm)
{
    share(window, own, comm);
    for (int i = 0; i < window->ranks; i++) {
        if (window->parts[i].host != own->host || window->parts[i].size < 0)
            return false;
    }
    if (rank == 0) {
        const int id = shmget(IPC_PRIVATE, offset_of(window, window->ranks) + 1, 0600);

        own->memory_id = attach(window, id);
        shmctl(id, IPC_RMID, NULL);
    }
    share(window, own, comm);
    if (rank != 0)
        own->memory_id = attach(window, window->parts[0].memory_id);
    share(window, own, comm);
    for (int i = 0; i < window->ranks; i++) {
        if (window->parts[i].memory_id < 0)
            return false;
    }
    return true;
}

static void destroy(struct tw_window *base)
{
    struct shared_window *window = tw_container_of(base, struct shared_window, base);

    if (window->memory)
        shmdt(window->memory);
    free(window);
}

/* Whatever cannot be done here goes to MPICH, which raises the error. */
static int allocate(tw_window_allocate_fn *next, MPI_Aint size, MPI_Aint unit, MPI_Handle info,
                    MPI_Handle comm, void **base, int *handle)
{
    struct shared_window *window;
    int rank, ranks;

    if (!tw_mpich_hosts_are_hidden || TW_MPI(Comm_size)(comm, &ranks) != MPI_SUCCESS ||
        ranks == 1 || !(window = calloc(1, sizeof(*window) + ranks * sizeof(struct part))))
        return next(size, unit, info, comm, base, handle);

    const bool is_padded = tw_mpich_info_has(info, "alloc_shared_noncontig", "true");
    struct part own = {.host = tw_host_identity(),
                       .size = size,
                       .unit = (int)unit,
                       .span = (MPI_Aint)tw_align_up(size, is_padded ? getpagesize() : 1),
                       .memory_id = -1};

    TW_MPI(Comm_rank)(comm, &rank);
    window->base = (struct tw_window){.flavor = MPI_WIN_FLAVOR_SHARED, .destroy = destroy};
    window->ranks = ranks;
    if (!map_on_all_ranks(window, &own, rank, comm)) {
        destroy(&window->base);
        return next(size, unit, info, comm, base, handle);
    }
    *base = base_of(window, rank);
    return tw_window_create(&window->base, *base, size, unit, info, comm, handle);
}

typedef int query_fn(MPI_Handle handle, int rank, MPI_Aint *size, void *unit, void **base);

/* The unit is an int or an MPI_Aint, as UNIT_SIZE says. */
static int query(query_fn *next, MPI_Handle handle, int rank, MPI_Aint *size, void *unit,
                 size_t unit_size, void **base)
{
    const struct shared_window *window = find(handle);

    if (!window || rank < MPI_PROC_NULL || rank >= window->ranks)
        return next(handle, rank, size, unit, base);
    if (rank == MPI_PROC_NULL) {
        for (rank = 0; rank < window->ranks - 1 && window->parts[rank].size == 0;)
            rank++;
    }
    *size = window->parts[rank].size;
    *base = base_of(window, rank);
    if (unit_size == sizeof(int))
        *(int *)unit = (int)window->parts[rank].unit;
    else
        *(MPI_Aint *)unit = window->parts[rank].unit;
    return MPI_SUCCESS;
}

/* Like the call that allocates, it falls back on the plain one: see TW_WINDOW_INTERPOSE. */
static int query_large(query_fn *next, MPI_Handle handle, int rank, MPI_Aint *size, void *unit,
                       void **base)
{
    if (next)
        return query(next, handle, rank, size, unit, sizeof(MPI_Aint), base);

    query_fn *plain = tw_next_find("MPI_Win_shared_query");
    int small_unit = 0;
    const int status = plain(handle, rank, size, &small_unit, base);

    *(MPI_Aint *)unit = small_unit;
    return status;
}

TW_WINDOW_INTERPOSE(Win_allocate_shared, allocate)
TW_MPI_INTERPOSE(Win_shared_query, query,
                 (MPI_Handle handle, int rank, MPI_Aint *size, void *unit, void **base),
                 (handle, rank, size, unit, sizeof(int), base))
TW_MPI_INTERPOSE(Win_shared_query_c, query_large,
                 (MPI_Handle handle, int rank, MPI_Aint *size, void *unit, void **base),
                 (handle, rank, size, unit, base))
