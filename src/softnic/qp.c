/* SPDX-License-Identifier: BSD-3-Clause */
/* What the QPs of all families share: their numbers, their states, and waiting for a turn. */

#include "softnic/qp.h"

#include <errno.h>

#define FIRST_INDEX 2 /* QP numbers 0 and 1 are the subnet's */

/* In turn, so that packets on their way to a destroyed QP do not meet its successor. */
uint32_t sn_qp_add(struct sn_qps *qps, const struct sn_port *port, void *qp, struct tw_error *error)
{
    for (unsigned tries = 0; tries < SN_MAX_QPS; tries++) {
        const unsigned index = qps->next_index++ % SN_MAX_QPS;

        if (index >= FIRST_INDEX && !sn_qp_find(qps, index)) {
            atomic_store(&qps->by_index[index], qp);
            return sn_node_qpn(port->node, index);
        }
    }
    tw_error_set(error, ENOMEM, "all %d QPs of the port are in use", SN_MAX_QPS - FIRST_INDEX);
    return 0;
}

void sn_qp_remove(struct sn_qps *qps, uint32_t qpn)
{
    atomic_store(&qps->by_index[sn_qpn_index(qpn)], NULL);
}

bool sn_qp_may_move(enum ibv_qp_state from, enum ibv_qp_state to)
{
    switch (to) {
    case IBV_QPS_RESET:
    case IBV_QPS_ERR:
        return true;
    case IBV_QPS_INIT:
        return from == IBV_QPS_RESET || from == IBV_QPS_INIT;
    case IBV_QPS_RTR:
        return from == IBV_QPS_INIT;
    case IBV_QPS_RTS:
        return from == IBV_QPS_RTR || from == IBV_QPS_RTS;
    default:
        return false;
    }
}

enum sn_service sn_qp_service(enum ibv_qp_state state, enum sn_service service)
{
    if (state == IBV_QPS_ERR || service == SN_SERVICE_NONE)
        return SN_SERVICE_NONE;
    return state == IBV_QPS_RESET || state == IBV_QPS_INIT ? SN_SERVICE_PREPARING : service;
}

void sn_qp_stall(struct sn_qps *qps, struct sn_port *port, struct sn_stall *stall)
{
    if (stall->is_listed)
        return;
    *stall = (struct sn_stall){.next = qps->stalled, .is_listed = true};
    qps->stalled = stall;
    port->has_stalled_work = true;
}

void sn_qp_unstall(struct sn_qps *qps, struct sn_stall *stall)
{
    for (struct sn_stall **at = &qps->stalled; *at; at = &(*at)->next) {
        if (*at == stall) {
            *at = stall->next;
            break;
        }
    }
    stall->is_listed = false;
}

void sn_qps_resume(struct sn_qps *qps, void (*execute)(struct sn_stall *stall))
{
    struct sn_stall *next = qps->stalled;

    qps->stalled = NULL;
    while (next) {
        struct sn_stall *stall = next;

        next = stall->next;
        stall->is_listed = false;
        execute(stall);
    }
}
