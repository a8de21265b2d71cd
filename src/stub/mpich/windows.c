/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists the windows whose memory the stub allocates, and answers for their flavor and their end. */
#include "stub/mpich/windows.h"

#include "stub/mpich/own_window.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/shm.h>

#define BUCKETS 256

/* An entry is never freed, so a search needs no lock. MPICH reuses its handles, so they are few. */
struct entry {
    struct entry *next;
    int handle;
    struct tw_window *_Atomic window;
};

static struct entry *_Atomic buckets[BUCKETS];

/* It is off the list, but the callbacks of its attributes may still use it. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct tw_window *being_freed;

static struct entry *_Atomic *bucket_of(int handle)
{
    return &buckets[(unsigned)handle % BUCKETS];
}

static struct entry *find_entry(int handle)
{
    struct entry *entry = *bucket_of(handle);

    while (entry && entry->handle != handle)
        entry = entry->next;
    return entry;
}

struct tw_window *tw_window_find(MPI_Handle handle)
{
    const struct entry *entry = find_entry((int)handle);

    if (!entry)
        return NULL;
    return entry->window ?: being_freed && being_freed->handle == (int)handle ? being_freed : NULL;
}

/* False without memory. */
static bool list(struct tw_window *window)
{
    struct entry *entry = find_entry(window->handle);

    if (entry) {
        entry->window = window;
        return true;
    }
    if (!(entry = malloc(sizeof(*entry))))
        return false;
    *entry = (struct entry){.handle = window->handle, .window = window};
    while (!atomic_compare_exchange_weak(bucket_of(window->handle), &entry->next, entry))
        continue;
    return true;
}

void tw_window_destroy(struct tw_window *window)
{
    if (window->memory)
        shmdt(window->memory);
    free(window);
}

static int create_and_list(struct tw_window *window, const struct tw_window_part *own,
                           MPI_Handle info, MPI_Handle comm, int *handle)
{
    const int status = TW_MPI(Win_create)(own->base, own->size, (int)own->unit, info, comm, handle);

    if (status != MPI_SUCCESS)
        return status;
    window->handle = *handle;
    if (list(window))
        return MPI_SUCCESS;
    TW_MPI(Comm_call_errhandler)(comm, MPI_ERR_NO_MEM);
    return MPI_ERR_NO_MEM;
}

int tw_window_create(struct tw_window *window, const struct tw_window_part *own, MPI_Handle info,
                     MPI_Handle comm, int *handle)
{
    int status = tw_own_window_hold(comm);

    if (status == MPI_SUCCESS &&
        (status = create_and_list(window, own, info, comm, handle)) != MPI_SUCCESS)
        tw_own_window_release();
    if (status != MPI_SUCCESS)
        tw_window_destroy(window);
    return status;
}

/* After a query that has ended with STATUS. C gets the flavor's address, and Fortran its value. */
static int correct_flavor(int status, MPI_Handle handle, int key, void *value)
{
    const bool is_fortran = key == MPI_WIN_CREATE_FLAVOR_IN_FORTRAN;
    struct tw_window *window = status == MPI_SUCCESS && (is_fortran || key == MPI_WIN_CREATE_FLAVOR)
                                   ? tw_window_find(handle)
                                   : NULL;

    if (window)
        *(MPI_Aint *)value = is_fortran ? window->flavor : (MPI_Aint)&window->flavor;
    return status;
}

static int get_attribute(int (*next)(MPI_Handle, int, void *, int *), MPI_Handle handle, int key,
                         void *value, int *found)
{
    return correct_flavor(next(handle, key, value, found), handle, key, value);
}

/* MPICH's Fortran library asks through this. */
TW_EXPORT int MPII_Win_get_attr(int handle, int key, void *value, int *found, int kind);
int MPII_Win_get_attr(int handle, int key, void *value, int *found, int kind)
{
    return correct_flavor(TW_NEXT(MPII_Win_get_attr)(handle, key, value, found, kind), handle, key,
                          value);
}

/*
 * The window leaves the list first, since MPICH may give its handle to another thread at once. The
 * memory goes last, since MPICH writes to it for other hosts until then.
 */
static int free_window(int (*next)(int *), int *handle)
{
    struct entry *entry = handle ? find_entry(*handle) : NULL;
    struct tw_window *window = entry ? atomic_exchange(&entry->window, NULL) : NULL;
    struct tw_window *outer = being_freed;

    if (!window)
        return next(handle);
    being_freed = window;

    const int status = next(handle);

    being_freed = outer;
    if (status != MPI_SUCCESS) {
        entry->window = window;
        return status;
    }
    tw_own_window_release();
    tw_window_destroy(window);
    return MPI_SUCCESS;
}

TW_MPI_INTERPOSE(Win_get_attr, get_attribute, (MPI_Handle handle, int key, void *value, int *found),
                 (handle, key, value, found))
TW_MPICH_REPLACE(Win_free, free_window, (int *handle), (handle))
