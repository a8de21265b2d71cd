/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the threads of a shared worker apart. */
#include "front/lock.h"

#include <alloca.h>

struct errand {
    void (*work)(void *);
    void *argument;
};

/* UCP offloads only contiguous receives, and cancels any other one at once. */
void tw_front_post_and_cancel(struct tw_front *front, const ucp_request_param_t *param)
{
    ucp_dt_iov_t nothing = {.buffer = &nothing};
    const ucp_request_param_t scattered = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_CALLBACK |
                        UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_DATATYPE |
                        UCP_OP_ATTR_FIELD_MEMORY_TYPE,
        .request = param->request,
        .cb = param->cb,
        .user_data = param->user_data,
        .datatype = ucp_dt_make_iov(),
        .memory_type = UCS_MEMORY_TYPE_HOST,
    };

    tw_ucp.tag_recv_nbx(front->worker, &nothing, 1, front->unused_tag, UINT64_MAX, &scattered);
    tw_ucp.request_cancel(front->worker, scattered.request);
}

static void run_errand(void *request TW_UNUSED, ucs_status_t status TW_UNUSED,
                       const ucp_tag_recv_info_t *info TW_UNUSED, void *user_data)
{
    const struct errand *errand = user_data;

    errand->work(errand->argument);
}

void tw_front_run_in_callback(struct tw_front *front, void (*work)(void *), void *argument)
{
    char *request = alloca(tw_ucp.request_size);

    tw_front_post_and_cancel(front,
                             &(ucp_request_param_t){.request = request + tw_ucp.request_size,
                                                    .cb.recv = run_errand,
                                                    .user_data = &(struct errand){work, argument}});
}

static void publish(struct tw_front *front, _Atomic(ucp_worker_h) *field, bool holds)
{
    atomic_store_explicit(field, holds ? front->worker : NULL, memory_order_release);
}

void tw_front_set_gate(struct tw_front *front, unsigned state, bool has_work)
{
    const unsigned gate = front->gate;
    const bool is_shared = gate & TW_GATE_SHARED;
    const bool may_pass = state != TW_GATE_CLOSED && !front->settings.deferring_bits;

    if (!is_shared)
        atomic_store_explicit(&front->gate, state, memory_order_relaxed);
    else if (state != (gate & TW_GATE_STATES))
        front->gate ^= state ^ (gate & TW_GATE_STATES);
    atomic_store_explicit(&front->has_work, has_work, memory_order_release);
    publish(front, &front->worker_if_open, !state && !is_shared);
    publish(front, &front->worker_if_shared, may_pass && is_shared);
    publish(front, &front->worker_if_indexed, may_pass && state && !is_shared);
    publish(front, &front->worker_if_idle, !has_work && !front->yields && !front->follows_polls);
}

bool tw_front_close_gate(struct tw_front *front)
{
    /* Then it has been closed since the last call passed. */
    if (front->held.count || front->settings.counts)
        return true;
    tw_front_set_gate(front, TW_GATE_CLOSED, front->has_work);
    atomic_store_explicit(&front->indexed_ones, 0, memory_order_relaxed);
    atomic_store_explicit(&front->indexed_zeros, 0, memory_order_relaxed);
    front->wants_gate_closed = front->gate >= TW_GATE_PASSER;
    return !front->wants_gate_closed;
}
