/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Open MPI's pml ucx changes a request without a lock when it frees or starts it. If another
 * thread's progress completes the request just then, a later request is born complete, or a
 * persistent one never completes. ob1 has neither fault, so these calls get UCP's lock. Other kinds
 * of request do not: they may call the program back, which may wait for a thread inside MPI.
 */
#include "front/lock.h"
#include "stub/mpi_calls.h"
#include "stub/ompi.h"

#define OMPI_REQUEST_PML 0

/* A call to make under the lock. It has one of the two functions. */
struct call {
    int (*for_one)(char **request);
    int (*for_many)(int count, char **requests);
    char **requests;
    int count;
    int result;
};

/* A request's kind follows its base class, whose size varies by build. 0 if nothing is locked. */
static size_t kind_offset;

void tw_ompi_protect_requests(void)
{
    const struct opal_class *base = tw_next_find("opal_free_list_item_t_class");

    if (base && (tw_first_front.gate & TW_GATE_SHARED))
        kind_offset = base->size;
}

static bool needs_lock(char **request)
{
    return kind_offset && request && *request &&
           *(int *)(*request + kind_offset) == OMPI_REQUEST_PML;
}

static void make_call(void *argument)
{
    struct call *call = argument;

    if (call->for_one)
        call->result = call->for_one(call->requests);
    else if (call->for_many)
        call->result = call->for_many(call->count, call->requests);
}

TW_NOINLINE static int call_locked(struct call call)
{
    tw_front_run_locked(&tw_first_front, make_call, &call);
    return call.result;
}

/* Starts the requests in order, in groups that all need the lock or all do not. */
static int start_all(int (*next)(int, char **), int count, char **requests)
{
    int result = 0;

    if (!kind_offset || count <= 0 || !requests)
        return next(count, requests);
    for (int first = 0, end = 0; first < count && result == 0; first = end) {
        const bool locks = needs_lock(&requests[first]);

        while (end < count && needs_lock(&requests[end]) == locks)
            end++;
        result = locks ? call_locked((struct call){
                             .for_many = next, .requests = requests + first, .count = end - first})
                       : next(end - first, requests + first);
    }
    return result;
}

static int change_one(int (*next)(char **), char **request)
{
    return needs_lock(request) ? call_locked((struct call){.for_one = next, .requests = request})
                               : next(request);
}

TW_MPI_INTERPOSE(Request_free, change_one, (char **request), (request))
TW_MPI_INTERPOSE(Start, change_one, (char **request), (request))
TW_MPI_INTERPOSE(Startall, start_all, (int count, char **requests), (count, requests))
