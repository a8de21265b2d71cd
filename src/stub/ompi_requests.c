/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Open MPI's pml ucx changes a request without a lock when it frees or starts it. If another
 * thread's progress completes the request just then, a later request is born complete, or a
 * persistent one never completes. ob1 has neither fault, so these calls get UCP's lock.
 */
#include "front/lock.h"
#include "stub/next.h"
#include "stub/ompi.h"

/* As in mpi_init.c, arguments travel as words, and a call ignores those that it does not take. */
typedef int request_fn(void *, void *);

struct call {
    request_fn *function;
    void *first;
    void *second;
    int result;
};

static bool needs_lock;

void tw_ompi_protect_requests(void)
{
    needs_lock = tw_ompi_is_loaded() && (tw_first_front.gate & TW_GATE_SHARED);
}

static void make_call(void *argument)
{
    struct call *call = argument;

    call->result = call->function(call->first, call->second);
}

TW_NOINLINE static int call_locked(request_fn *function, void *first, void *second)
{
    struct call call = {.function = function, .first = first, .second = second};

    tw_front_run_locked(&tw_first_front, make_call, &call);
    return call.result;
}

#define LOCKS(name)                                                                                \
    TW_EXPORT request_fn name;                                                                     \
    int name(void *first, void *second)                                                            \
    {                                                                                              \
        request_fn *next = TW_NEXT(name);                                                          \
        return needs_lock ? call_locked(next, first, second) : next(first, second);                \
    }

LOCKS(MPI_Request_free)
LOCKS(PMPI_Request_free)
LOCKS(MPI_Start)
LOCKS(PMPI_Start)
LOCKS(MPI_Startall)
LOCKS(PMPI_Startall)
