/* SPDX-License-Identifier: BSD-3-Clause */
/* Has a thread poll for a while before Open MPI's waits put it to sleep. */
#include "mtl/wait.h"

#include "mtl/fence.h"

#define POLLS_BEFORE_SLEEP 1024

static ompi_request_fns_t original;

/* Null and inactive requests count as complete. */
static bool is_pending(const ompi_request_t *request)
{
    return __atomic_load_n(&request->req_complete, __ATOMIC_ACQUIRE) != REQUEST_COMPLETED;
}

static void poll_for_all(size_t count, ompi_request_t **requests)
{
    unsigned polls = 0;

    for (size_t i = 0; i < count; i++)
        while (is_pending(requests[i]) && polls++ < POLLS_BEFORE_SLEEP)
            opal_progress();
}

/* Each request that it looks at counts as a poll, so a long array is not searched often. */
static void poll_for_any(size_t count, ompi_request_t **requests)
{
    for (size_t polls = 0; polls < POLLS_BEFORE_SLEEP; polls += count) {
        bool has_pending = false;

        for (size_t i = 0; i < count; i++) {
            if (is_pending(requests[i]))
                has_pending = true;
            else if (requests[i]->req_state != OMPI_REQUEST_INACTIVE)
                return;
        }
        if (!has_pending)
            return;
        opal_progress();
    }
}

void tw_mtl_wait(ompi_request_t *request)
{
    if (!tw_mtl_may_poll_alone()) {
        poll_for_all(1, &request);
        ompi_request_wait_completion(request);
        tw_mtl_fence_acquire();
    }
    while (!REQUEST_COMPLETE(request))
        tw_mtl_poll();
}

static int wait_one(ompi_request_t **request, ompi_status_public_t *status)
{
    poll_for_all(1, request);
    return original.req_wait(request, status);
}

static int wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
    poll_for_all(count, requests);
    return original.req_wait_all(count, requests, statuses);
}

static int wait_any(size_t count, ompi_request_t **requests, int *index,
                    ompi_status_public_t *status)
{
    poll_for_any(count, requests);
    return original.req_wait_any(count, requests, index, status);
}

static int wait_some(size_t count, ompi_request_t **requests, int *done, int *indices,
                     ompi_status_public_t *statuses)
{
    poll_for_any(count, requests);
    return original.req_wait_some(count, requests, done, indices, statuses);
}

void tw_mtl_waits_install(void)
{
    original = ompi_request_functions;
    if (!opal_using_threads())
        return;
    ompi_request_functions.req_wait = wait_one;
    ompi_request_functions.req_wait_all = wait_all;
    ompi_request_functions.req_wait_any = wait_any;
    ompi_request_functions.req_wait_some = wait_some;
}

void tw_mtl_waits_remove(void)
{
    if (original.req_wait)
        ompi_request_functions = original;
}
