/* SPDX-License-Identifier: BSD-3-Clause */
/* What the QPs of all families share: their numbers and their states. */
#pragma once

#include "softnic/port.h"

#include <infiniband/verbs.h>

/* It starts zeroed. One thread may add a QP while another steps the port. */
struct sn_qps {
    unsigned next_index;
    void *_Atomic by_index[SN_MAX_QPS];
};

/* Returns the QP's number, or 0. */
uint32_t sn_qp_add(struct sn_qps *qps, const struct sn_port *port, void *qp,
                   struct tw_error *error);
void sn_qp_remove(struct sn_qps *qps, uint32_t qpn);

TW_INLINE void *sn_qp_find(struct sn_qps *qps, unsigned index)
{
    return atomic_load_explicit(&qps->by_index[index % SN_MAX_QPS], memory_order_acquire);
}

bool sn_qp_may_move(enum ibv_qp_state from, enum ibv_qp_state to);

/* What a QP in STATE offers to senders, if it offers SERVICE when it is ready. */
enum sn_service sn_qp_service(enum ibv_qp_state state, enum sn_service service);
