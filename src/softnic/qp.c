/* SPDX-License-Identifier: BSD-3-Clause */
/* What the QPs of all families share: their numbers and their states. */

#include "softnic/qp.h"

#include <errno.h>

#define FIRST_INDEX 2 /* QP numbers 0 and 1 are the subnet's */

/* Numbers are used in turn, so that packets for a destroyed QP do not reach a new one. */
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
