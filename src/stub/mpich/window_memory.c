/* SPDX-License-Identifier: BSD-3-Clause */
/* Allocates the memory of a window, one piece for each host, and tells where its parts lie. */
#include "base/host.h"
#include "stub/mpich.h"
#include "stub/mpich/hosts.h"
#include "stub/mpich/job.h"
#include "stub/mpich/windows.h"

#include <stdlib.h>
#include <sys/shm.h>
#include <unistd.h>

/* The memory of a host holds its ranks' parts in order, and then one of these for each. */
struct lock_line {
    _Alignas(TW_CACHE_LINE) pthread_mutex_t lock;
};

struct layout {
    int first_rank; /* on this host; it creates the memory */
    int ranks;      /* on this host */
    size_t locks_offset;
};

static void share(struct tw_window *window, struct tw_window_part own, MPI_Handle comm)
{
    TW_MPI(Allgather)(&own, sizeof(own), MPI_BYTE, window->parts, sizeof(own), MPI_BYTE, comm);
}

/* False if a size is invalid. That, unlike the layout, is the same on all ranks. */
static bool lay_out(const struct tw_window *window, uint64_t host, struct layout *layout)
{
    *layout = (struct layout){0};
    for (int i = 0; i < window->ranks; i++) {
        if (window->parts[i].size < 0)
            return false;
        if (window->parts[i].host != host)
            continue;
        if (layout->ranks++ == 0)
            layout->first_rank = i;
        layout->locks_offset += window->parts[i].span;
    }
    layout->locks_offset = tw_align_up(layout->locks_offset, sizeof(struct lock_line));
    return true;
}

static int attach(struct tw_window *window, int id)
{
    void *memory = shmat(id, NULL, 0);

    if (memory == (void *)-1)
        return -1;
    window->memory = memory;
    return id;
}

static struct lock_line *locks_of(const struct tw_window *window, struct layout layout)
{
    return (struct lock_line *)(window->memory + layout.locks_offset);
}

/* It is marked for removal at once, so it cannot leak. Linux still lets the others attach it. */
static int create_memory(struct tw_window *window, struct layout layout)
{
    const int id =
        shmget(IPC_PRIVATE, layout.locks_offset + layout.ranks * sizeof(struct lock_line),
               0600 | SHM_NORESERVE);
    const int attached = attach(window, id);
    pthread_mutexattr_t attributes;

    shmctl(id, IPC_RMID, NULL);
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    for (int i = 0; attached >= 0 && i < layout.ranks; i++)
        pthread_mutex_init(&locks_of(window, layout)[i].lock, &attributes);
    return attached;
}

/* As in MPICH, an empty part has no address. */
static void locate_parts(struct tw_window *window, uint64_t host, struct layout layout)
{
    char *next = window->memory;

    for (int i = 0; i < window->ranks; i++) {
        struct tw_window_part *part = &window->parts[i];

        if (part->host != host)
            continue;
        part->base = part->size ? next : NULL;
        part->lock = layout.ranks == window->ranks ? &locks_of(window, layout)[i].lock : NULL;
        next += part->span;
    }
}

/* Returns the same on all ranks. */
static bool map_on_all_ranks(struct tw_window *window, struct tw_window_part own, int rank,
                             MPI_Handle comm)
{
    struct layout layout;

    share(window, own, comm);
    if (!lay_out(window, own.host, &layout) ||
        (window->flavor == MPI_WIN_FLAVOR_SHARED && layout.ranks < window->ranks))
        return false;
    if (rank == layout.first_rank)
        own.memory_id = create_memory(window, layout);
    share(window, own, comm);
    if (rank != layout.first_rank)
        own.memory_id = attach(window, window->parts[layout.first_rank].memory_id);
    share(window, own, comm);
    for (int i = 0; i < window->ranks; i++) {
        if (window->parts[i].memory_id < 0)
            return false;
    }
    locate_parts(window, own.host, layout);
    return true;
}

#define PARAMETERS                                                                                 \
    MPI_Aint size, MPI_Aint unit, MPI_Handle info, MPI_Handle comm, void **base, int *handle
#define ARGUMENTS size, unit, info, comm, base, handle

/* Whatever cannot be done here goes to MPICH, which raises any error. */
static int allocate(int (*next)(PARAMETERS), int flavor, PARAMETERS)
{
    struct tw_window *window;
    int rank, ranks;

    if (!tw_mpich_hosts_are_hidden || !base || TW_MPI(Comm_size)(comm, &ranks) != MPI_SUCCESS ||
        ranks == 1 || !tw_mpich_is_within_job(comm) ||
        tw_mpich_info_has(info, "symheap_required", "true") ||
        !(window = calloc(1, sizeof(*window) + ranks * sizeof(*window->parts))))
        return next(ARGUMENTS);

    const bool is_padded = flavor == MPI_WIN_FLAVOR_ALLOCATE ||
                           tw_mpich_info_has(info, "alloc_shared_noncontig", "true");
    const struct tw_window_part own = {
        .host = tw_host_identity(),
        .size = size,
        .unit = (int)unit,
        .span = (MPI_Aint)tw_align_up(size, is_padded ? getpagesize() : 1),
        .memory_id = -1};

    TW_MPI(Comm_rank)(comm, &rank);
    window->flavor = flavor;
    window->ranks = ranks;
    if (!map_on_all_ranks(window, own, rank, comm)) {
        tw_window_destroy(window);
        return next(ARGUMENTS);
    }
    *base = window->parts[rank].base;
    return tw_window_create(window, &window->parts[rank], info, comm, handle);
}

#define REPLACE_ALLOCATION(name, flavor)                                                           \
    int MPI_##name(PARAMETERS);                                                                    \
    static int name(int (*next)(PARAMETERS), PARAMETERS)                                           \
    {                                                                                              \
        return allocate(next ?: TW_NEXT(MPI_##name), flavor, ARGUMENTS);                           \
    }                                                                                              \
    TW_MPICH_REPLACE(name, name, (PARAMETERS), (ARGUMENTS))                                        \
    TW_MPICH_REPLACE(name##_c, name, (PARAMETERS), (ARGUMENTS))

REPLACE_ALLOCATION(Win_allocate, MPI_WIN_FLAVOR_ALLOCATE)
REPLACE_ALLOCATION(Win_allocate_shared, MPI_WIN_FLAVOR_SHARED)

typedef int query_fn(MPI_Handle handle, int rank, MPI_Aint *size, void *unit, void **base);

/* The unit is an int or an MPI_Aint, as UNIT_SIZE says. */
static int query(query_fn *next, MPI_Handle handle, int rank, MPI_Aint *size, void *unit,
                 size_t unit_size, void **base)
{
    const struct tw_window *window = tw_window_find(handle);

    if (!window || rank < MPI_PROC_NULL || rank >= window->ranks)
        return next(handle, rank, size, unit, base);
    if (rank == MPI_PROC_NULL) {
        for (rank = 0; rank < window->ranks - 1 && !window->parts[rank].base;)
            rank++;
    }
    *base = window->parts[rank].base;
    *size = *base ? window->parts[rank].size : 0;
    if (unit_size == sizeof(int))
        *(int *)unit = (int)window->parts[rank].unit;
    else
        *(MPI_Aint *)unit = window->parts[rank].unit;
    return MPI_SUCCESS;
}

static int query_small(query_fn *next, MPI_Handle handle, int rank, MPI_Aint *size, void *unit,
                       void **base)
{
    return query(next, handle, rank, size, unit, sizeof(int), base);
}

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

TW_MPICH_REPLACE(Win_shared_query, query_small,
                 (MPI_Handle handle, int rank, MPI_Aint *size, void *unit, void **base),
                 (handle, rank, size, unit, base))
TW_MPICH_REPLACE(Win_shared_query_c, query_large,
                 (MPI_Handle handle, int rank, MPI_Aint *size, void *unit, void **base),
                 (handle, rank, size, unit, base))
