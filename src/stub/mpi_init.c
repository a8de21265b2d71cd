/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The calls that start MPI. Fortran's bindings and profilers call the PMPI names. One
 * binary serves every MPI, so it includes no mpi.h: a handle, whether an int or a pointer, travels
 * as a word.
 */
#include "base/compiler.h"
#include "stub/launch.h"
#include "stub/mpich.h"
#include "stub/next.h"
#include "stub/ompi.h"
#include "stub/verdict.h"

#include <stdlib.h>

enum start {
    START_WORLD,
    START_SESSION,
};

typedef int start_fn(void *, void *, void *, void *);

static void prepare(enum start kind)
{
    tw_launch_check_later_settings();
    if (!tw_ompi_is_loaded())
        return;
    if (kind == START_SESSION) {
        tw_verdict_set_cause("the program starts from an MPI-4 session, which needs pml ob1");
        tw_ompi_stand_aside();
    } else if (tw_ompi_tolerates_faults()) {
        tw_verdict_set_cause("Open MPI's fault tolerance is on, which needs pml ob1");
        tw_ompi_stand_aside();
    } else {
        tw_ompi_prefer_tagwire();
    }
}

static int copy_nothing(TW_UNUSED void *communicator, TW_UNUSED int key, TW_UNUSED void *state,
                        TW_UNUSED void *value, TW_UNUSED void *copy, int *is_copied)
{
    *is_copied = 0;
    return 0;
}

static int end_mpi(void)
{
    tw_verdict_give_last();
    return 0;
}

int PMPI_Comm_create_keyval(void *copy, void *delete, int *key, void *state);
int PMPI_Comm_free_keyval(int *key);
int PMPI_Comm_set_attr(void *communicator, int key, void *value);

/*
 * MPI_Finalize first deletes the attributes of MPI_COMM_SELF, newest first, and libraries still
 * communicate from there. So the oldest attribute is the place to judge the whole job.
 */
static void await_end(void)
{
    void *self = tw_mpich_has_own_handles() ? (void *)TW_MPICH_COMM_SELF
                                            : tw_ompi_find_variable("ompi_mpi_comm_self");
    int key;

    if (self && TW_NEXT(PMPI_Comm_create_keyval)(copy_nothing, end_mpi, &key, NULL) == 0) {
        TW_NEXT(PMPI_Comm_set_attr)(self, key, NULL);
        TW_NEXT(PMPI_Comm_free_keyval)(&key);
    }
}

static int start_mpi(enum start kind, const char *name, void *a, void *b, void *c, void *d)
{
    start_fn *next = tw_next_find(name);

    if (!next)
        return tw_next_refuse(name);
    if (getenv(TW_VIA) && tw_verdict_expect())
        prepare(kind);
    if (getenv(TW_VIA))
        tw_mpich_before_start();

    const int result = next(a, b, c, d);

    tw_mpich_after_start();
    if (result == 0 && kind == START_WORLD && getenv(TW_VIA)) {
        tw_ompi_protect_requests();
        tw_ompi_protect_finalize();
        await_end();
    }

    /* MPICH opens a session's transports only for its first communicator; see mpi_groups.c. */
    if (result == 0 && (kind == START_WORLD || tw_ompi_is_loaded()))
        tw_verdict_give();
    return result;
}

/* None takes more than four arguments, and each ignores the registers that it does not take. */
#define STARTS_MPI(name, kind)                                                                     \
    TW_EXPORT start_fn name;                                                                       \
    int name(void *a, void *b, void *c, void *d)                                                   \
    {                                                                                              \
        return start_mpi(kind, #name, a, b, c, d);                                                 \
    }

STARTS_MPI(MPI_Init, START_WORLD)
STARTS_MPI(PMPI_Init, START_WORLD)
STARTS_MPI(MPI_Init_thread, START_WORLD)
STARTS_MPI(PMPI_Init_thread, START_WORLD)
STARTS_MPI(MPI_Session_init, START_SESSION)
STARTS_MPI(PMPI_Session_init, START_SESSION)
