/* SPDX-License-Identifier: BSD-3-Clause */
/* The creation and the states of hns QPs. */

#include "softnic/hns/model.h"
#include "softnic/lane.h"

#include <errno.h>

static void enter(struct sn_hns_qp *qp, enum ibv_qp_state state)
{
    struct sn_target *target = sn_port_target(&qp->nic->port, sn_qpn_index(qp->qpn));

    qp->state = state;
    target->access = qp->attr.access;
    target->pd = qp->attr.pd;
    atomic_store(&target->service, sn_qp_service(state, SN_SERVICE_CONNECTED));
}

static bool is_depth(uint32_t depth)
{
    return depth == 0 ||
           (tw_is_power_of_two(depth) && depth >= TW_HNS_MIN_DEPTH && depth <= TW_HNS_MAX_DEPTH);
}

static int check(const struct sn_hns_qp_attr *attr, struct tw_error *error)
{
    const struct tw_hns_shape *shape = &attr->shape;

    if (attr->type != IBV_QPT_RC)
        return tw_fail(error, EOPNOTSUPP, "QP type %d is not RC, and hip08 has no UD in user space",
                       attr->type);
    if (!is_depth(shape->sq_depth) || !is_depth(shape->rq_depth))
        return tw_fail(error, EINVAL, "a queue has 2^n WQEs from %d to %d, not %u and %u",
                       TW_HNS_MIN_DEPTH, TW_HNS_MAX_DEPTH, shape->sq_depth, shape->rq_depth);
    if (shape->send_sges > TW_HNS_MAX_SGES || shape->rq_segments > 2 * TW_HNS_MAX_SGES ||
        (shape->rq_depth && !tw_is_power_of_two(shape->rq_segments)))
        return tw_fail(error, EINVAL, "a QP cannot have %u send and %u receive segments",
                       shape->send_sges, shape->rq_segments);
    return 0;
}

static void resume(struct sn_stall *stall)
{
    struct sn_hns_qp *qp = tw_container_of(stall, struct sn_hns_qp, stall);

    sn_hns_qp_ring(qp, qp->sq_posted);
}

int sn_hns_qp_init(struct sn_hns_qp *qp, struct sn_hns *nic, const struct sn_hns_qp_attr *attr,
                   struct tw_error *error)
{
    if (check(attr, error))
        return -1;
    *qp = (struct sn_hns_qp){
        .attr = *attr,
        .rq_ring = (struct tw_hns_segment *)(attr->buffer + tw_hns_rq_offset(&attr->shape)),
        .nic = nic,
        .route.port = &nic->port,
        .stall.resume = resume,
    };
    qp->qpn = sn_qp_add(&nic->qps, &nic->port, qp, error);
    if (!qp->qpn)
        return -1;
    enter(qp, IBV_QPS_RESET);
    return 0;
}

/* Drops the request in progress, with no CQE. */
static void halt(struct sn_hns_qp *qp, enum ibv_qp_state state)
{
    enter(qp, state);
    sn_port_unstall(&qp->nic->port, &qp->stall);
    sn_route_forget(&qp->route);
}

TW_COLD void sn_hns_qp_fail(struct sn_hns_qp *qp)
{
    halt(qp, IBV_QPS_ERR);
    sn_port_report(&qp->nic->port, SN_EVENT_QUEUE_FAILED, qp->attr.owner);
}

/*
 * A send completes once it is in a lane, and on hardware it would have been received by then. So
 * the lanes are emptied before a flush.
 */
static void receive_backlog(struct sn_port *port)
{
    port->worked = true;
    for (unsigned round = 0; port->worked && round < SN_CELLS; round++) {
        port->worked = false;
        sn_lanes_poll(port);
    }
    port->worked = true;
}

TW_COLD bool sn_hns_qp_has_backlog(struct sn_hns_qp *qp)
{
    qp->is_starved = false;
    receive_backlog(&qp->nic->port);
    return qp->is_starved && qp->attr.shape.rq_depth;
}

int sn_hns_qp_modify(struct sn_hns_qp *qp, enum ibv_qp_state state, struct tw_error *error)
{
    if (!sn_qp_may_move(qp->state, state))
        return tw_fail(error, EINVAL, "QP %#x cannot go from state %d to state %d", qp->qpn,
                       qp->state, state);
    if (state == IBV_QPS_ERR) {
        receive_backlog(&qp->nic->port);
        sn_hns_qp_ring(qp, qp->sq_posted); /* a stalled request may have had its answer */
        halt(qp, state);
        sn_hns_sq_flush(qp);
        sn_hns_rq_flush(qp);
    } else if (state == IBV_QPS_RESET) {
        halt(qp, state);
        qp->sq_head = qp->sq_posted = qp->rq_head = 0;
    } else {
        enter(qp, state);
    }
    return 0;
}

void sn_hns_qp_destroy(struct sn_hns_qp *qp)
{
    halt(qp, IBV_QPS_ERR);
    sn_qp_remove(&qp->nic->qps, qp->qpn);
}
