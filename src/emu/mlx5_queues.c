/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins mlx5 queues to the software NIC: their life, their doorbell records, their events. */
#include "emu/mlx5.h"

#include "emu/mlx5_mailbox.h"

/*
 * A CQ's arming record: a sequence number, this bit, and the consumer's counter. A first request is
 * all zeros, so the record is marked once it has been read, with a value that no request has.
 */
#define TW_EMU_ARM_SOLICITED (1u << 24)
#define TW_EMU_ARM_READ      UINT32_MAX

#define TW_EMU_CQE_SOLICITED 0x02

static int tw_emu_mlx5_refused(const struct tw_error *error)
{
    return tw_emu_refuse(error->code, "%s", error->text);
}

static void tw_emu_mlx5_cq_release(struct tw_emu_object *object)
{
    tw_emu_mlx5_unsubscribe(object);
}

int tw_emu_mlx5_cq_start(struct tw_emu_mlx5_cq *cq, struct sn_mlx5_cq_attr *attr)
{
    struct tw_error error;

    attr->record = cq->record;
    attr->owner = cq;
    if (sn_mlx5_cq_init(&cq->model, tw_emu_mlx5_nic(), attr, &error))
        return tw_emu_mlx5_refused(&error);
    cq->record[TW_MLX5_CQ_ARM] = TW_EMU_ARM_READ;
    cq->cq_doorbells = cq->uar->cq_doorbells;
    cq->base.object.release = tw_emu_mlx5_cq_release;
    return 0;
}

static void tw_emu_mlx5_srq_release(struct tw_emu_object *object)
{
    tw_emu_mlx5_unsubscribe(object);
    sn_mlx5_rq_destroy(&((struct tw_emu_mlx5_srq *)object)->model);
}

int tw_emu_mlx5_srq_start(struct tw_emu_mlx5_srq *srq, struct sn_mlx5_rq_attr *attr)
{
    struct tw_error error;

    if (attr->list_slots && !tw_emu_has(TW_EMU_TM))
        return tw_emu_refuse(EINVAL, "tag matching has been taken away");
    if (attr->list_slots > 1 << TW_EMU_MLX5_LOG_LIST || attr->depth > TW_EMU_MLX5_MAX_WQES)
        return tw_emu_refuse(EINVAL, "%u WQEs and a list of %u slots are too many", attr->depth,
                             attr->list_slots);
    attr->pd = srq->base.pd->handle;
    attr->is_linked = true;
    attr->cq = srq->base.cq ? &((struct tw_emu_mlx5_cq *)srq->base.cq)->model : NULL;
    if (sn_mlx5_rq_init(&srq->model, tw_emu_mlx5_nic(), attr, &error))
        return tw_emu_mlx5_refused(&error);
    srq->base.object.release = tw_emu_mlx5_srq_release;
    return 0;
}

static void tw_emu_mlx5_qp_release(struct tw_emu_object *object)
{
    tw_emu_mlx5_unsubscribe(object);
    sn_mlx5_qp_destroy(&((struct tw_emu_mlx5_qp *)object)->model);
}

int tw_emu_mlx5_qp_start(struct tw_emu_mlx5_qp *qp, struct sn_mlx5_qp_attr *attr,
                         const uint8_t *ring, uint32_t rq_depth, uint32_t rq_stride)
{
    const struct tw_emu_qp *base = &qp->base;
    struct tw_error error;

    if (attr->type >= SN_MLX5_DCI && !tw_emu_has(TW_EMU_DC))
        return tw_emu_refuse(EOPNOTSUPP, "DC has been taken away");
    attr->pd = base->pd->handle;
    attr->owner = qp;
    attr->awaits_delivery = attr->type != SN_MLX5_UD;
    attr->send_cq = base->send_cq ? &((struct tw_emu_mlx5_cq *)base->send_cq)->model : NULL;
    attr->recv_cq = base->recv_cq ? &((struct tw_emu_mlx5_cq *)base->recv_cq)->model : NULL;
    if (attr->sq_depth) {
        attr->sq_ring = ring + tw_align_up((size_t)rq_depth * rq_stride, MLX5_SEND_WQE_BB);
        attr->sq_record = &qp->record[MLX5_SND_DBR];
    }
    if (base->srq && attr->type != SN_MLX5_DCI) {
        attr->rq = &((struct tw_emu_mlx5_srq *)base->srq)->model;
    } else if (rq_depth) {
        const struct sn_mlx5_rq_attr own = {
            .ring = ring,
            .depth = rq_depth,
            .stride = rq_stride,
            .record = &qp->record[MLX5_RCV_DBR],
            .pd = attr->pd,
        };

        if (sn_mlx5_rq_init(&qp->own_rq, tw_emu_mlx5_nic(), &own, &error))
            return tw_emu_mlx5_refused(&error);
        attr->rq = &qp->own_rq;
    }
    if (sn_mlx5_qp_init(&qp->model, tw_emu_mlx5_nic(), attr, &error))
        return tw_emu_mlx5_refused(&error);
    qp->base.number = qp->model.qpn;
    qp->base.object.release = tw_emu_mlx5_qp_release;
    return 0;
}

void tw_emu_mlx5_qp_connect(struct tw_emu_mlx5_qp *qp)
{
    const struct ib_uverbs_query_qp_resp *now = &qp->base.attributes;

    qp->model.attr.remote_qpn = now->dest_qp_num & TW_MLX5_QPN_MASK;
    qp->model.attr.remote_lid =
        tw_emu_port_is_ethernet() ? sn_gid_lid(now->dest.dgid) : now->dest.dlid;
}

static void tw_emu_mlx5_qp_report_failure(struct tw_emu_mlx5_qp *qp)
{
    qp->base.state = IBV_QPS_ERR;
    if (!qp->base.srq || qp->model.attr.type == SN_MLX5_DCT)
        return;
    tw_emu_mlx5_publish(&qp->base.object, MB_EVENT_LAST_WQE);
    if (!qp->base.object.is_devx)
        tw_emu_event_raise(&qp->base.object, IBV_EVENT_QP_LAST_WQE_REACHED);
}

int tw_emu_mlx5_qp_move(struct tw_emu_mlx5_qp *qp, enum ibv_qp_state state)
{
    const bool fails = state == IBV_QPS_ERR && qp->model.state != IBV_QPS_ERR;
    struct tw_error error;

    if (sn_mlx5_qp_modify(&qp->model, state, &error))
        return tw_emu_mlx5_refused(&error);
    qp->base.number = qp->model.qpn;
    qp->base.state = state;
    if (state == IBV_QPS_RESET)
        qp->rung = 0;
    if (fails)
        tw_emu_mlx5_qp_report_failure(qp);
    return 0;
}

static void tw_emu_mlx5_cq_signal(struct tw_emu_mlx5_cq *cq)
{
    tw_emu_mlx5_publish(&cq->base.object, MB_EVENT_COMPLETION);
    tw_emu_cq_notify(&cq->base);
}

void tw_emu_mlx5_notify(TW_UNUSED struct sn_mlx5 *nic, enum sn_mlx5_event event, void *owner)
{
    struct tw_emu_mlx5_cq *cq = owner;

    if (event == SN_MLX5_EVENT_QP_FAILED)
        tw_emu_mlx5_qp_report_failure(owner);
    else if (event == SN_MLX5_EVENT_COMPLETION)
        tw_emu_mlx5_cq_signal(cq);
    else if (cq->base.object.is_devx)
        tw_emu_mlx5_publish(&cq->base.object, MB_EVENT_CQ_ERROR);
    else
        tw_emu_event_raise(&cq->base.object, IBV_EVENT_CQ_ERR);
}

/* Whether an entry that REQUEST's consumer had not seen would have raised its event. */
static bool tw_emu_mlx5_cq_is_due(const struct sn_mlx5_cq *cq, uint32_t request)
{
    const uint32_t unseen = (cq->produced - request) & TW_MLX5_COUNTER_MASK;

    if (!(request & TW_EMU_ARM_SOLICITED))
        return unseen > 0;
    for (uint32_t age = 1; age <= tw_min(unseen, cq->attr.depth); age++) {
        const size_t index = (cq->produced - age) & (cq->attr.depth - 1);
        const uint8_t op_own = cq->attr.ring[(index + 1) * cq->attr.entry_size - 1];

        if (op_own & TW_EMU_CQE_SOLICITED || op_own >> 4 >= MLX5_CQE_REQ_ERR)
            return true;
    }
    return false;
}

static void tw_emu_mlx5_cq_poll(struct tw_emu_mlx5_cq *cq)
{
    __be32 *record = &cq->record[TW_MLX5_CQ_ARM];

    if (__atomic_load_n(record, __ATOMIC_ACQUIRE) == TW_EMU_ARM_READ) {
        cq->cq_doorbells = cq->uar->cq_doorbells;
        return;
    }
    if (tw_emu.settings.strict && !tw_emu_mlx5_cq_is_rung(cq))
        return;

    const uint32_t request =
        be32toh(__atomic_exchange_n(record, TW_EMU_ARM_READ, __ATOMIC_ACQ_REL));

    if (tw_emu_mlx5_cq_is_due(&cq->model, request)) {
        cq->model.arming = SN_MLX5_UNARMED;
        tw_emu_mlx5_cq_signal(cq);
    } else if (cq->model.arming != SN_MLX5_ARMED) {
        cq->model.arming = request & TW_EMU_ARM_SOLICITED ? SN_MLX5_ARMED_SOLICITED : SN_MLX5_ARMED;
    }
}

static void tw_emu_mlx5_srq_poll(struct tw_emu_mlx5_srq *srq)
{
    const struct sn_mlx5_rq *rq = &srq->model;

    if (srq->base.limit && (uint16_t)(be32toh(*rq->attr.record) - rq->taken) < srq->base.limit) {
        srq->base.limit = 0;
        tw_emu_event_raise(&srq->base.object, IBV_EVENT_SRQ_LIMIT_REACHED);
    }
}

static bool tw_emu_mlx5_qp_poll(struct tw_emu_mlx5_qp *qp)
{
    struct sn_mlx5_qp *model = &qp->model;
    const uint16_t before = model->head;
    struct tw_error error;

    if (model->state < IBV_QPS_RTS || !model->attr.sq_depth)
        return false;
    if (tw_emu.settings.strict && !tw_emu_mlx5_qp_is_rung(qp))
        return false;
    if (model->state == IBV_QPS_ERR) /* flushes what has been posted since, receives too */
        sn_mlx5_qp_modify(model, IBV_QPS_ERR, &error);
    else if (!model->stall.is_listed)
        sn_mlx5_qp_run(model);
    return model->head != before;
}

bool tw_emu_mlx5_poll(void)
{
    bool worked = false;

    if (tw_emu.settings.strict)
        tw_emu_mlx5_doorbells_collect();
    for (void *qp = tw_emu_object_first(TW_EMU_QP); qp; qp = tw_emu_object_next(qp))
        worked |= tw_emu_mlx5_qp_poll(qp);
    for (void *cq = tw_emu_object_first(TW_EMU_CQ); cq; cq = tw_emu_object_next(cq))
        tw_emu_mlx5_cq_poll(cq);
    for (void *srq = tw_emu_object_first(TW_EMU_SRQ); srq; srq = tw_emu_object_next(srq))
        tw_emu_mlx5_srq_poll(srq);
    return worked;
}
