/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Open MPI's pml ucx changes a request without a lock when it frees or starts it. If another
 * thread's progress completes the request just then, a later request is born complete, or a
 * persistent one never completes. ob1 has neither fault, so these calls get UCP's lock.
 */
#include "front/lock.h"
#include "stub/next.h"
#include "stub/ompi.h"
#include "stub/symbol.h"

typedef int one_fn(void *request);
typedef int many_fn(int count, void *requests);

struct call {
    one_fn *one; /* one of these two is set */
    many_fn *many;
    int count;
    void *requests;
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

    call->result = call->one ? call->one(call->requests) : call->many(call->count, call->requests);
}

static int make_call_locked(struct call call)
{
    tw_front_run_locked(&tw_first_front, make_call, &call);
    return call.result;
}

#define TAKES_ONE(name)                                                                            \
    TW_EXPORT one_fn name;                                                                         \
    int name(void *request)                                                                        \
    {                                                                                              \
        one_fn *next = TW_SYMBOL(name);                                                            \
        return needs_lock ? make_call_locked((struct call){.one = next, .requests = request})      \
                          : next(request);                                                         \
    }

#define TAKES_MANY(name)                                                                           \
    TW_EXPORT many_fn name;                                                                        \
    int name(int count, void *requests)                                                            \
    {                                                                                              \
        many_fn *next = TW_SYMBOL(name);                                                           \
        return needs_lock ? make_call_locked(                                                      \
                                (struct call){.many = next, .count = count, .requests = requests}) \
                          : next(count, requests);                                                 \
    }

TAKES_ONE(MPI_Request_free)
TAKES_ONE(PMPI_Request_free)
TAKES_ONE(MPI_Start)
TAKES_ONE(PMPI_Start)
TAKES_MANY(MPI_Startall)
TAKES_MANY(PMPI_Startall)
