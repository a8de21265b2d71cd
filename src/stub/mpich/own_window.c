/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates the process's own window for its first user, and frees it after its last. */
#include "stub/mpich/own_window.h"

#include <pthread.h>

struct tw_own_window tw_own_window;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned users;

static bool supports(const char *query_name)
{
    int (*query)(void) = tw_next_find(query_name);

    return query && query();
}

static int create(MPI_Handle alone)
{
    const int status = TW_MPI(Win_create_dynamic)(MPI_INFO_NULL, alone, &tw_own_window.handle);

    if (status != MPI_SUCCESS)
        return status;
    tw_own_window.may_get_gpu_buffers = supports("MPIX_Query_cuda_support") ||
                                        supports("MPIX_Query_hip_support") ||
                                        supports("MPIX_Query_ze_support");
    TW_MPI(Win_set_errhandler)(tw_own_window.handle, MPI_ERRORS_RETURN);
    return TW_MPI(Win_lock_all)(MPI_MODE_NOCHECK, tw_own_window.handle);
}

/* A program that starts from a session has no MPI_COMM_SELF. */
int tw_own_window_hold(MPI_Handle comm)
{
    int rank, alone;

    TW_MPI(Comm_rank)(comm, &rank);

    int status = TW_MPI(Comm_split)(comm, rank, 0, &alone);

    if (status != MPI_SUCCESS)
        return status;
    pthread_mutex_lock(&lock);
    if (users == 0)
        status = create(alone);
    users += status == MPI_SUCCESS;
    pthread_mutex_unlock(&lock);
    TW_MPI(Comm_free)(&alone);
    return status;
}

void tw_own_window_release(void)
{
    pthread_mutex_lock(&lock);
    if (--users == 0) {
        TW_MPI(Win_unlock_all)(tw_own_window.handle);
        TW_MPI(Win_free)(&tw_own_window.handle);
    }
    pthread_mutex_unlock(&lock);
}
