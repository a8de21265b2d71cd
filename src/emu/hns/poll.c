/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds new WQEs and arming requests, and sends completion events.
 *
 * All doorbells of a context go to one word, so a look at it sees only the last. Sends are found
 * by their records. Arming has no record: a CQ whose request may have been overwritten gets its
 * event once a CQE has lain unpolled for a while, which a program that polls never lets happen.
 */
#include "emu/hns/hns.h"

#define UNPOLLED_TIME (200 * TW_MICROSECOND)

static void take_doorbell(struct tw_emu_hns_context *context)
{
    const __le64 doorbell = atomic_load(context->doorbell);

    /* Each has a count or a sequence number, so the same value again asks for nothing new. */
    if (doorbell == context->last_doorbell)
        return;
    context->last_doorbell = doorbell;
    context->doorbells++;
    tw_emu.counters.doorbells++;
    if (tw_hns_doorbell_command(doorbell) != TW_HNS_DOORBELL_ARM)
        return;

    struct tw_emu_hns_cq *cq =
        tw_emu_object_find(&context->base, TW_EMU_CQ, tw_hns_doorbell_queue(doorbell));

    if (cq)
        cq->arming = tw_hns_doorbell_parameter(doorbell) & TW_HNS_DOORBELL_SOLICITED
                         ? TW_EMU_HNS_ARMED_SOLICITED
                         : TW_EMU_HNS_ARMED;
}

/* A doorbell comes before its record. One for another queue may have taken its place. */
static void check_doorbell(__le64 doorbell, uint32_t qpn, uint16_t posted)
{
    const enum tw_hns_doorbell_command command = tw_hns_doorbell_command(doorbell);
    const bool is_behind = command == TW_HNS_DOORBELL_SEND &&
                           tw_hns_doorbell_queue(doorbell) == qpn &&
                           (int16_t)(tw_hns_doorbell_parameter(doorbell) - posted) < 0;

    if (!doorbell || is_behind ||
        (command != TW_HNS_DOORBELL_SEND && command != TW_HNS_DOORBELL_ARM))
        tw_emu_fault("QP %#x has posted %u WQEs, but the last doorbell is %#" PRIx64, qpn, posted,
                     le64toh(doorbell));
}

static bool poll_qp(struct tw_emu_hns_qp *qp)
{
    struct tw_emu_hns_context *context = tw_emu_hns_context_of(&qp->base.object);
    struct sn_hns_qp *model = &qp->model;
    const uint16_t posted = __atomic_load_n(model->attr.sq_record, __ATOMIC_ACQUIRE);

    if (posted == model->sq_posted || model->state != IBV_QPS_RTS)
        return false;
    take_doorbell(context);
    if (tw_emu.settings.strict)
        check_doorbell(context->last_doorbell, model->qpn, posted);
    sn_hns_qp_ring(model, posted);
    return true;
}

static bool cq_is_neglected(struct tw_emu_hns_cq *cq, uint32_t oldest)
{
    const uint64_t now = tw_now();

    if (cq->unpolled_since == 0 || cq->oldest != oldest) {
        cq->oldest = oldest;
        cq->unpolled_since = now;
    }
    return now - cq->unpolled_since >= UNPOLLED_TIME;
}

static bool cq_is_due(struct tw_emu_hns_cq *cq, uint64_t doorbells)
{
    const struct sn_hns_cq *model = &cq->model;
    const uint32_t oldest = __atomic_load_n(model->attr.record, __ATOMIC_ACQUIRE);
    const uint32_t waiting = (model->produced - oldest) & TW_HNS_CQ_COUNT_MASK;

    if (waiting == 0)
        return false;
    if (cq->arming == TW_EMU_HNS_ARMED_SOLICITED)
        return model->produced - model->solicited < waiting;
    return cq->arming == TW_EMU_HNS_ARMED ||
           (cq->doorbells != doorbells && cq_is_neglected(cq, oldest));
}

static void poll_cq(struct tw_emu_hns_cq *cq)
{
    struct tw_emu_hns_context *context = tw_emu_hns_context_of(&cq->base.object);

    take_doorbell(context);
    if (!cq->base.channel || !cq_is_due(cq, context->doorbells))
        return;
    /* Without this check, guessed events would pile up in a channel that is never read. */
    if (cq->arming == TW_EMU_HNS_UNARMED)
        cq->base.completion_events -=
            tw_emu_channel_recall(cq->base.channel, cq->base.object.user_handle);
    cq->arming = TW_EMU_HNS_UNARMED;
    cq->doorbells = context->doorbells;
    cq->unpolled_since = 0;
    tw_emu_cq_notify(&cq->base);
}

bool tw_emu_hns_poll(void)
{
    bool worked = false;

    for (void *qp = tw_emu_object_first(TW_EMU_QP); qp; qp = tw_emu_object_next(qp))
        worked |= poll_qp(qp);
    for (void *cq = tw_emu_object_first(TW_EMU_CQ); cq; cq = tw_emu_object_next(cq))
        poll_cq(cq);
    return worked;
}
