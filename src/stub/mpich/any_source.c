/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * MPICH posts an MPI_ANY_SOURCE receive both to its shared memory and to UCP, and links the two
 * only after ucp_tag_recv_nbx has returned. If the message was already there, the callback runs
 * before that, and the program waits for ever. So such a callback is held until the next progress.
 */
#include "base/compiler.h"
#include "stub/mpich.h"
#include "stub/next.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

struct receive {
    struct receive *next;
    ucp_worker_h worker;
    ucp_tag_recv_nbx_callback_t callback;
    void *user_data;
    bool is_being_posted;

    /* The arguments of a callback that is held. */
    void *request;
    ucs_status_t status;
    ucp_tag_recv_info_t info;
};

/* MPICH lets one thread at a time into a worker, but may have several workers. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct receive *_Atomic held;

static void on_completion(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                          void *argument)
{
    struct receive *receive = argument;

    if (!receive->is_being_posted) {
        receive->callback(request, status, info, receive->user_data);
        free(receive);
        return;
    }
    receive->request = request;
    receive->status = status;
    receive->info = *info;
}

TW_NOINLINE static ucs_status_ptr_t post_any_source(ucp_worker_h worker, void *buffer, size_t count,
                                                    ucp_tag_t tag, ucp_tag_t mask,
                                                    const ucp_request_param_t *given)
{
    struct receive *receive = malloc(sizeof(*receive));
    ucp_request_param_t param = *given;

    if (!receive)
        return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
    *receive = (struct receive){.worker = worker,
                                .callback = param.cb.recv,
                                .user_data = param.user_data,
                                .is_being_posted = true};
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_USER_DATA;
    param.cb.recv = on_completion;
    param.user_data = receive;

    void *request = TW_NEXT_UCP(ucp_tag_recv_nbx)(worker, buffer, count, tag, mask, &param);

    receive->is_being_posted = false;
    if (receive->request) {
        pthread_mutex_lock(&lock);
        receive->next = held;
        held = receive;
        pthread_mutex_unlock(&lock);
    } else if (!UCS_PTR_IS_PTR(request)) {
        free(receive);
    }
    return request;
}

TW_EXPORT ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count,
                                            ucp_tag_t tag, ucp_tag_t tag_mask,
                                            const ucp_request_param_t *param)
{
    if (tw_unlikely(tw_mpich_has_shared_memory) && !(tag_mask & TW_MPICH_SOURCE_BIT) &&
        (param->op_attr_mask & UCP_OP_ATTR_FIELD_CALLBACK))
        return post_any_source(worker, buffer, count, tag, tag_mask, param);
    return TW_NEXT_UCP(ucp_tag_recv_nbx)(worker, buffer, count, tag, tag_mask, param);
}

TW_NOINLINE static unsigned run_held(ucp_worker_h worker)
{
    struct receive *due = NULL, *others = NULL, *receive;
    unsigned count = 0;

    pthread_mutex_lock(&lock);
    while ((receive = held)) {
        struct receive **list = receive->worker == worker ? &due : &others;

        held = receive->next;
        receive->next = *list;
        *list = receive;
    }
    held = others;
    pthread_mutex_unlock(&lock);

    for (; (receive = due); count++) {
        due = receive->next;
        on_completion(receive->request, receive->status, &receive->info, receive);
    }
    return count;
}

TW_EXPORT unsigned ucp_worker_progress(ucp_worker_h worker)
{
    if (tw_unlikely(held != NULL))
        return run_held(worker) + TW_NEXT_UCP(ucp_worker_progress)(worker);
    return TW_NEXT_UCP(ucp_worker_progress)(worker);
}
