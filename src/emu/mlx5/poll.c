/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the mlx5 NIC's work in the doorbell records, and sends its events. */
#include "emu/mlx5/mlx5.h"

#include "emu/mlx5/mailbox.h"
#include "softnic/mlx5/cqe.h"
#include "softnic/mlx5/wqe.h"

/* More than a receive queue holds, so that a program which does not post them again runs dry. */
#define ABORTED_RECEIVES 8192

static bool has_events; /* some CQ has one to send */

void tw_emu_mlx5_qp_report_failure(struct tw_emu_mlx5_qp *qp)
{
    qp->base.state = IBV_QPS_ERR;
    if (!qp->base.srq || qp->model.attr.type == SN_MLX5_DCT)
        return;
    tw_emu_mlx5_publish(&qp->base.object, MB_EVENT_LAST_WQE);
    if (!qp->base.object.is_devx)
        tw_emu_event_raise(&qp->base.object, IBV_EVENT_QP_LAST_WQE_REACHED);
}

/* The event goes out at the end of the step. */
static void cq_signal(struct tw_emu_mlx5_cq *cq)
{
    cq->notified = cq->model.produced;
    cq->has_event = has_events = true;
}

static void cq_send_event(struct tw_emu_mlx5_cq *cq)
{
    if (!cq || !cq->has_event)
        return;
    cq->has_event = false;
    tw_emu_mlx5_publish(&cq->base.object, MB_EVENT_COMPLETION);
    tw_emu_cq_notify(&cq->base);
}

/*
 * On a wire a send is acknowledged before its reply arrives, and perftest relies on their events
 * coming in that order. Here one step may find the reply first, so the sends get another look.
 */
static void send_events(void)
{
    for (struct tw_emu_mlx5_qp *qp = tw_emu_object_first(TW_EMU_QP); qp;
         qp = tw_emu_object_next(qp)) {
        if (qp->model.stall.is_listed)
            sn_mlx5_qp_doorbell(&qp->model);
    }
    tw_emu_mlx5_forward_cqes();
    for (struct tw_emu_qp *qp = tw_emu_object_first(TW_EMU_QP); qp; qp = tw_emu_object_next(qp))
        cq_send_event((struct tw_emu_mlx5_cq *)qp->send_cq);
    for (void *cq = tw_emu_object_first(TW_EMU_CQ); cq; cq = tw_emu_object_next(cq))
        cq_send_event(cq);
    has_events = false;
}

void tw_emu_mlx5_finish_step(void)
{
    if (has_events)
        send_events();
    else
        tw_emu_mlx5_forward_cqes();
}

void tw_emu_mlx5_notify(enum sn_event event, void *owner)
{
    struct tw_emu_mlx5_cq *cq = owner;

    if (event == SN_EVENT_CQ_OVERRUN)
        tw_emu_mlx5_cq_forward(cq);
    if (event == SN_EVENT_OUT_OF_MEMORY)
        tw_emu_event_raise_fatal();
    else if (event == SN_EVENT_QUEUE_FAILED)
        tw_emu_mlx5_qp_report_failure(owner);
    else if (event == SN_EVENT_COMPLETION)
        cq_signal(cq);
    else if (cq->base.object.is_devx)
        tw_emu_mlx5_publish(&cq->base.object, MB_EVENT_CQ_ERROR);
    else
        tw_emu_event_raise(&cq->base.object, IBV_EVENT_CQ_ERR);
}

/*
 * Whether the event that REQUEST asks for is due at once, for a CQE that is already there. One that
 * was there at the last event does not count, even if the program has yet to poll it.
 */
static bool cq_is_due(const struct sn_mlx5_cq *cq, uint32_t notified, uint32_t request)
{
    const uint32_t unseen =
        tw_min((cq->produced - request) & TW_MLX5_COUNTER_MASK, cq->produced - notified);

    if (!(request & TW_EMU_ARM_SOLICITED))
        return unseen > 0;
    for (uint32_t age = 1; age <= tw_min(unseen, cq->attr.depth); age++) {
        const size_t index = (cq->produced - age) & (cq->attr.depth - 1);
        const uint8_t op_own = cq->attr.ring[(index + 1) * cq->attr.entry_size - 1];

        if (op_own & SN_MLX5_CQE_SOLICITED || op_own >> 4 >= MLX5_CQE_REQ_ERR)
            return true;
    }
    return false;
}

static void cq_poll(struct tw_emu_mlx5_cq *cq)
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

    if (cq_is_due(&cq->model, cq->notified, request)) {
        cq->model.arming = SN_MLX5_UNARMED;
        cq_signal(cq);
    } else if (cq->model.arming != SN_MLX5_ARMED) {
        cq->model.arming = request & TW_EMU_ARM_SOLICITED ? SN_MLX5_ARMED_SOLICITED : SN_MLX5_ARMED;
    }
}

static void srq_report_failure(struct tw_emu_mlx5_srq *srq)
{
    srq->has_failed = true;
    if (srq->base.object.is_devx)
        tw_emu_mlx5_publish(&srq->base.object, MB_EVENT_SRQ_ERROR);
    else
        tw_emu_event_raise(&srq->base.object, IBV_EVENT_SRQ_ERR);
}

/* Follows the links from the NIC's place in the queue, and records the WQEs that are new. */
static void srq_record(struct tw_emu_mlx5_srq *srq)
{
    const uint16_t posted = be32toh(__atomic_load_n(srq->model.attr.record, __ATOMIC_ACQUIRE));
    struct sn_mlx5_rq walker = srq->model;

    while (srq->recorded != posted && sn_mlx5_rq_count_posted(&walker) > 0) {
        const uint8_t *data = (const void *)sn_mlx5_rq_take(&walker);

        if ((int16_t)(walker.taken - srq->recorded) <= 0)
            continue;
        srq->recorded = walker.taken;
        tw_emu_record("srq", "WQE",
                      &(struct iovec){(void *)(data - TW_MLX5_SEGMENT), walker.attr.stride}, 1);
    }
}

static void srq_poll(struct tw_emu_mlx5_srq *srq)
{
    const struct sn_mlx5_rq *rq = &srq->model;

    if (tw_emu.record)
        srq_record(srq);
    if (tw_emu.settings.event == TW_EMU_EVENT_SRQ_ERROR && srq->base.object.holders &&
        !srq->has_failed)
        srq_report_failure(srq);
    if (srq->base.limit && (uint16_t)(be32toh(*rq->attr.record) - rq->taken) < srq->base.limit) {
        srq->base.limit = 0;
        tw_emu_event_raise(&srq->base.object, IBV_EVENT_SRQ_LIMIT_REACHED);
    }
}

/* Shows the NIC the WQEs up to block POSTED; only the next, if audited. True once it has all. */
static bool qp_admit(struct tw_emu_mlx5_qp *qp, uint16_t posted)
{
    const uint16_t next = be32toh(qp->admitted);
    uint16_t end = posted;

    if ((tw_emu.settings.strict || tw_emu.record) && qp->model.state == IBV_QPS_RTS &&
        sn_mlx5_qp_has_wqe(&qp->model, next, posted - next)) {
        tw_emu_mlx5_audit(qp, next);
        end = next + sn_mlx5_ctrl_blocks(sn_mlx5_qp_block(&qp->model, next));
    }
    qp->admitted = htobe32(end);
    return end == posted;
}

static bool qp_poll(struct tw_emu_mlx5_qp *qp)
{
    struct sn_mlx5_qp *model = &qp->model;
    const uint16_t before = model->head;
    struct tw_error error;

    if (tw_emu_has_quirk(TW_EMU_DYING_SENDERS) && model->attr.type == SN_MLX5_DCT &&
        model->state == IBV_QPS_RTR) {
        while (qp->aborted_receives < ABORTED_RECEIVES && tw_emu_mlx5_abort_receive(qp))
            qp->aborted_receives++;
    }
    if (model->state < IBV_QPS_RTS || !model->attr.sq_depth)
        return false;
    if (tw_emu.settings.strict && !tw_emu_mlx5_qp_is_rung(qp))
        return false;

    const uint16_t posted = tw_emu.settings.strict ? qp->rung : tw_emu_mlx5_qp_posted(qp);

    for (bool has_all = false; !has_all;) {
        has_all = qp_admit(qp, posted);
        if (model->state == IBV_QPS_ERR) /* flushes what has been posted since, receives too */
            sn_mlx5_qp_modify(model, IBV_QPS_ERR, &error);
        else if (!model->stall.is_listed) /* of the fast paths, only that of APPENDs applies here */
            sn_mlx5_command_doorbell(model);
    }
    return model->head != before;
}

bool tw_emu_mlx5_poll(void)
{
    bool worked = false;

    if (tw_emu.settings.strict)
        tw_emu_mlx5_doorbells_collect();
    for (void *qp = tw_emu_object_first(TW_EMU_QP); qp; qp = tw_emu_object_next(qp))
        worked |= qp_poll(qp);
    for (void *cq = tw_emu_object_first(TW_EMU_CQ); cq; cq = tw_emu_object_next(cq))
        cq_poll(cq);
    for (void *srq = tw_emu_object_first(TW_EMU_SRQ); srq; srq = tw_emu_object_next(srq))
        srq_poll(srq);
    return worked;
}
