/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * MPICH's MPI_Win_start waits until its count of MPI_Win_post messages equals the group's size. If
 * one poll brings the last of them and an early one for the next epoch, the count skips that value
 * and the call hangs. Shared memory gives MPICH one message a poll; Tagwire gives it all that have
 * come. So during that call MPICH's active messages wait here, and get a poll each.
 */
#include "front/front.h"
#include "stub/mpich.h"
#include "stub/mpich/abi.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

struct message {
    STAILQ_ENTRY(message) link;
    ucp_ep_h reply_ep;
    size_t length;
    char data[];
};

/* One for each of MPICH's workers. MPICH's lock on the worker guards its messages. */
struct handler {
    struct handler *next;
    ucp_worker_h worker;
    ucp_am_callback_t callback;
    void *argument;
    STAILQ_HEAD(, message) messages;
};

static struct handler *_Atomic handlers;
static atomic_uint starts; /* calls of MPI_Win_start that are under way */

static ucs_status_t receive(void *argument, void *data, size_t length, ucp_ep_h reply_ep,
                            unsigned flags)
{
    struct handler *handler = argument;
    const bool must_wait = starts > 0 || !STAILQ_EMPTY(&handler->messages);
    struct tw_front *front = must_wait ? tw_front_find(handler->worker) : NULL;
    struct message *message = front ? malloc(sizeof(*message) + length) : NULL;

    if (!message)
        return handler->callback(handler->argument, data, length, reply_ep, flags);
    *message = (struct message){.reply_ep = reply_ep, .length = length};
    memcpy(message->data, data, length);
    STAILQ_INSERT_TAIL(&handler->messages, message, link);
    tw_front_follow_polls(front);
    return UCS_OK;
}

unsigned tw_mpich_deliver(ucp_worker_h worker)
{
    struct handler *handler = handlers;
    unsigned count = 0;

    while (handler && handler->worker != worker)
        handler = handler->next;
    for (; handler && !STAILQ_EMPTY(&handler->messages) && !(count && starts); count++) {
        struct message *message = STAILQ_FIRST(&handler->messages);

        STAILQ_REMOVE_HEAD(&handler->messages, link);
        handler->callback(handler->argument, message->data, message->length, message->reply_ep, 0);
        free(message);
    }
    return count;
}

static bool belongs_to_mpich(const void *function)
{
    Dl_info own, mpich;

    return tw_mpich_has_own_handles() && dladdr(function, &own) &&
           dladdr(TW_MPI(Comm_rank), &mpich) && own.dli_fbase == mpich.dli_fbase;
}

TW_EXPORT ucs_status_t ucp_worker_set_am_handler(ucp_worker_h worker, uint16_t id,
                                                 ucp_am_callback_t cb, void *arg, uint32_t flags)
{
    struct handler *handler = belongs_to_mpich(cb) ? malloc(sizeof(*handler)) : NULL;

    if (!handler)
        return TW_NEXT(ucp_worker_set_am_handler)(worker, id, cb, arg, flags);
    *handler =
        (struct handler){.next = handlers, .worker = worker, .callback = cb, .argument = arg};
    STAILQ_INIT(&handler->messages);
    while (!atomic_compare_exchange_weak(&handlers, &handler->next, handler))
        continue;
    return TW_NEXT(ucp_worker_set_am_handler)(worker, id, receive, handler, flags);
}

static int start(int (*next)(MPI_Handle, int, MPI_Handle), MPI_Handle group, int assertions,
                 MPI_Handle window)
{
    starts++;

    const int status = next(group, assertions, window);

    starts--;
    return status;
}

TW_MPI_INTERPOSE(Win_start, start, (MPI_Handle group, int assertions, MPI_Handle window),
                 (group, assertions, window))
