/* SPDX-License-Identifier: BSD-3-Clause */
/* The states and numbers of mlx5 QPs and DC targets. */

#include "softnic/mlx5/model.h"

#include <errno.h>

#define MAX_SQ_DEPTH 32768

static int take_number(struct sn_mlx5_qp *qp, struct tw_error *error)
{
    qp->qpn = sn_qp_add(&qp->nic->qps, &qp->nic->port, qp, error);
    return qp->qpn ? 0 : -1;
}

static const enum sn_service services[] = {
    [SN_MLX5_RC] = SN_SERVICE_CONNECTED,
    [SN_MLX5_UD] = SN_SERVICE_DATAGRAM,
    [SN_MLX5_DCI] = SN_SERVICE_NONE,
    [SN_MLX5_DCT] = SN_SERVICE_DYNAMIC,
};

void sn_mlx5_qp_choose_paths(struct sn_mlx5_qp *qp)
{
    const struct sn_mlx5_qp_attr *attr = &qp->attr;
    const bool sends = qp->state == IBV_QPS_RTS && attr->sq_depth > 0;
    const bool has_list = attr->rq && attr->rq->list.slots > 0;

    qp->fast_paths = 0;
    if (sends && attr->type == SN_MLX5_DCI && !attr->awaits_delivery && qp->ahead.blocks == 0)
        qp->fast_paths |= SN_MLX5_FAST_SENDS;
    if (sends && attr->type == SN_MLX5_RC && has_list)
        qp->fast_paths |= SN_MLX5_FAST_APPENDS;
    if (has_list && sn_mlx5_qp_can_receive(qp) && attr->type == SN_MLX5_DCT &&
        attr->inline_scatter >= SN_MLX5_CQE_DATA && !attr->rq->attr.ignores_links &&
        attr->rq->attr.stride >= sizeof(struct tw_mlx5_srq_wqe) &&
        attr->rq->attr.cq->attr.entry_size == sizeof(struct mlx5_cqe64))
        qp->fast_paths |= SN_MLX5_FAST_RECEIVES;
}

static void publish(struct sn_mlx5_qp *qp)
{
    sn_mlx5_qp_choose_paths(qp);
    qp->cqe_user_index = htobe64((uint64_t)qp->attr.user_index << 32);
    qp->cqe_qpn = htobe64((uint64_t)qp->qpn << 32);
    if (qp->qpn == 0)
        return;
    struct sn_target *target = sn_port_target(&qp->nic->port, sn_qpn_index(qp->qpn));
    const enum sn_service service = sn_qp_service(qp->state, services[qp->attr.type]);

    target->has_shared_list = service >= SN_SERVICE_CONNECTED && qp->attr.offloads_rndv &&
                              qp->attr.rq && qp->attr.rq == qp->nic->shared_list_user;
    target->access = qp->attr.access;
    target->pd = qp->attr.pd;
    target->key = qp->attr.key;
    target->rndv_key = qp->attr.rndv_key;
    atomic_store(&target->service, service);
}

static void resume(struct sn_stall *stall)
{
    sn_mlx5_qp_execute(tw_container_of(stall, struct sn_mlx5_qp, stall));
}

int sn_mlx5_qp_init(struct sn_mlx5_qp *qp, struct sn_mlx5 *nic, const struct sn_mlx5_qp_attr *attr,
                    struct tw_error *error)
{
    if (attr->sq_depth &&
        (!tw_is_power_of_two(attr->sq_depth) || attr->sq_depth > MAX_SQ_DEPTH || !attr->send_cq))
        return tw_fail(error, EINVAL, "a send queue needs a CQ and 2^n blocks up to %d, not %u",
                       MAX_SQ_DEPTH, attr->sq_depth);
    if (attr->type == SN_MLX5_DCT && (attr->sq_depth || !attr->rq || !attr->rq->attr.is_linked))
        return tw_fail(error, EINVAL, "a DC target needs an SRQ and has no send queue");
    if (attr->rq && !attr->rq->attr.list_slots && !attr->recv_cq)
        return tw_fail(error, EINVAL, "a receive queue needs a CQ");

    *qp = (struct sn_mlx5_qp){.attr = *attr,
                              .state = IBV_QPS_RESET,
                              .nic = nic,
                              .route.port = &nic->port,
                              .stall.resume = resume};
    if (attr->type != SN_MLX5_DCT && take_number(qp, error))
        return -1;
    publish(qp);
    return 0;
}

/* Drops all work in progress, with no CQE. */
static void halt(struct sn_mlx5_qp *qp)
{
    sn_port_unstall(&qp->nic->port, &qp->stall);
    sn_mlx5_read_ahead_release(qp, qp->ahead.blocks);
    sn_route_forget(&qp->route);
    if (qp->qpn != 0)
        sn_mlx5_fetches_abort(qp->nic, sn_qpn_index(qp->qpn));
}

static void enter_error(struct sn_mlx5_qp *qp)
{
    qp->state = IBV_QPS_ERR;
    publish(qp);
    sn_route_forget(&qp->route);
    sn_mlx5_rq_flush(qp);
}

TW_COLD void sn_mlx5_qp_fail(struct sn_mlx5_qp *qp)
{
    if (qp->state == IBV_QPS_ERR)
        return;
    enter_error(qp);
    sn_port_report(&qp->nic->port, SN_EVENT_QUEUE_FAILED, qp->attr.owner);
}

static bool is_allowed(const struct sn_mlx5_qp *qp, enum ibv_qp_state to)
{
    const enum ibv_qp_state from = qp->state;

    /* In hardware a DC target is not a QP. It is created at RTR, and after that can only fail. */
    if (qp->attr.type == SN_MLX5_DCT)
        return (from == IBV_QPS_RESET && to == IBV_QPS_INIT) ||
               (from == IBV_QPS_INIT && to == IBV_QPS_RTR) ||
               (from == IBV_QPS_RTR && to == IBV_QPS_ERR);
    return sn_qp_may_move(from, to);
}

int sn_mlx5_qp_modify(struct sn_mlx5_qp *qp, enum ibv_qp_state state, struct tw_error *error)
{
    if (!is_allowed(qp, state))
        return tw_fail(error, EINVAL, "QP %#x cannot go from state %d to state %d", qp->qpn,
                       qp->state, state);
    if (qp->qpn == 0 && state == IBV_QPS_RTR && take_number(qp, error))
        return -1;

    if (state == IBV_QPS_ERR) {
        enter_error(qp);
        sn_mlx5_qp_execute(qp);
        return 0;
    }
    if (state == IBV_QPS_RESET) {
        halt(qp);
        qp->head = qp->offered = 0;
        qp->has_begun = false;
        qp->gives_up_at = 0;
        if (qp->attr.rq && !qp->attr.rq->attr.is_linked)
            qp->attr.rq->head = qp->attr.rq->taken = 0;
    }
    qp->state = state;
    publish(qp);
    return 0;
}

void sn_mlx5_qp_destroy(struct sn_mlx5_qp *qp)
{
    qp->state = IBV_QPS_ERR;
    publish(qp);
    if (qp->qpn != 0)
        sn_qp_remove(&qp->nic->qps, qp->qpn);
    halt(qp);
}
