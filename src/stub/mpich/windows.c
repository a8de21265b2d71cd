/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists the windows whose memory the stub allocates, and answers for their flavor and their end. */
#include "stub/mpich/windows.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tw_window *windows;

struct tw_window *tw_window_find(MPI_Handle handle)
{
    pthread_mutex_lock(&lock);

    struct tw_window *window = windows;

    while (window && window->handle != (int)handle)
        window = window->next;
    pthread_mutex_unlock(&lock);
    return window;
}

int tw_window_create(struct tw_window *window, void *base, MPI_Aint size, MPI_Aint unit,
                     MPI_Handle info, MPI_Handle comm, int *handle)
{
    const int status = TW_MPI(Win_create)(base, size, (int)unit, info, comm, handle);

    if (status != MPI_SUCCESS) {
        window->destroy(window);
        return status;
    }
    window->handle = *handle;
    pthread_mutex_lock(&lock);
    window->next = windows;
    windows = window;
    pthread_mutex_unlock(&lock);
    return MPI_SUCCESS;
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

/* The memory goes last, since other ranks may use it until MPICH has freed the window. */
static int free_window(int (*next)(int *), int *handle)
{
    struct tw_window *window = handle ? tw_window_find(*handle) : NULL, **link = &windows;

    if (!window || window->is_being_freed)
        return next(handle);
    window->is_being_freed = true;

    const int status = next(handle);

    if (status != MPI_SUCCESS) {
        window->is_being_freed = false;
        return status;
    }
    pthread_mutex_lock(&lock);
    while (*link != window)
        link = &(*link)->next;
    *link = window->next;
    pthread_mutex_unlock(&lock);
    window->destroy(window);
    return MPI_SUCCESS;
}

TW_MPI_INTERPOSE(Win_get_attr, get_attribute, (MPI_Handle handle, int key, void *value, int *found),
                 (handle, key, value, found))
TW_MPI_INTERPOSE(Win_free, free_window, (int *handle), (handle))
