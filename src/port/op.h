/* SPDX-License-Identifier: BSD-3-Clause */
/* Completions on their way from a port to the protocols. */
#pragma once

#include "base/compiler.h"

#include <ucs/type/status.h>

/* Something to do once the port has finished with a request, at both ends. */
struct tw_op {
    void (*done)(struct tw_op *op, ucs_status_t status);
    struct tw_op *next; /* this and the rest belong to the port until done */
    uint32_t mark;      /* where its request is in the queue that carries it */
    ucs_status_t status;
};

/* Empty when zeroed. */
struct tw_op_queue {
    struct tw_op *first;
    struct tw_op *last;
};

static inline void tw_op_queue_push(struct tw_op_queue *queue, struct tw_op *op)
{
    op->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = op;
    queue->last = op;
}

static inline void tw_op_queue_finish_first(struct tw_op_queue *from, struct tw_op_queue *done,
                                            ucs_status_t status)
{
    struct tw_op *op = from->first;

    from->first = op->next;
    op->status = status;
    tw_op_queue_push(done, op);
}

/* Calls the ops that are there now; those that they add wait for the next call. */
static inline unsigned tw_op_queue_call(struct tw_op_queue *done)
{
    const struct tw_op *last = done->last;
    unsigned count = 0;

    for (bool more = done->first != NULL; more; count++) {
        struct tw_op *op = done->first;

        more = op != last;
        done->first = op->next;
        op->done(op, op->status);
    }
    return count;
}
