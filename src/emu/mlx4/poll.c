/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the mlx4 NIC's work: owner bits, arming records and, for --strict, doorbell writes. */
#include "emu/mlx4/mlx4.h"

#include <sys/mman.h>
#include <unistd.h>

int tw_emu_mlx4_bell_open(struct tw_emu_mlx4_bell *bell, const struct tw_emu_context *context)
{
    if (tw_emu.settings.strict && !(bell->uar = tw_emu_context_map(context, 0, getpagesize())))
        return ENOMEM;
    return 0;
}

void tw_emu_mlx4_bell_close(struct tw_emu_mlx4_bell *bell)
{
    if (bell->uar)
        munmap(bell->uar, getpagesize());
}

static struct tw_emu_mlx4_bell *bell_of(struct tw_emu_object *queue)
{
    return queue->type == TW_EMU_CQ ? &((struct tw_emu_mlx4_cq *)queue)->bell
                                    : &((struct tw_emu_mlx4_qp *)queue)->bell;
}

static uint32_t number_of(const struct tw_emu_object *queue)
{
    return queue->type == TW_EMU_CQ ? queue->handle : ((const struct tw_emu_qp *)queue)->number;
}

/* Takes the last write to QUEUE's register, which must name one of the queues that share it. */
static void bell_collect(struct tw_emu_object *queue)
{
    const bool is_cq = queue->type == TW_EMU_CQ;
    uint8_t *word = bell_of(queue)->uar + (is_cq ? MLX4_CQ_DOORBELL : MLX4_SEND_DOORBELL);
    const uint32_t doorbell = be32toh(atomic_exchange((_Atomic uint32_t *)word, 0));
    const uint32_t number = is_cq ? doorbell & TW_MLX4_COUNTER_MASK : doorbell >> 8;
    bool is_known = false;

    if (!doorbell)
        return;
    for (struct tw_emu_object *each = tw_emu_object_first(queue->type); each;
         each = tw_emu_object_next(each)) {
        if (each->context == queue->context) {
            bell_of(each)->is_rung = true;
            is_known |= number_of(each) == number;
        }
    }
    if (!is_known)
        tw_emu_fault("doorbell %#x names no %s", doorbell, is_cq ? "CQ" : "QP");
    tw_emu.counters.doorbells++;
}

/* Whether the NIC has been told of the queue's work. HAS_WORK is looked at after the register. */
static bool is_due(struct tw_emu_object *queue, bool (*has_work)(const void *queue))
{
    struct tw_emu_mlx4_bell *bell = bell_of(queue);

    if (!bell->uar)
        return has_work(queue);
    bell_collect(queue);

    const bool is_waiting = has_work(queue);
    if (tw_emu_patience_ends(&bell->patience, is_waiting && !bell->is_rung))
        tw_emu_fault("%s %#x has work, but its doorbell has not been rung",
                     queue->type == TW_EMU_CQ ? "CQ" : "QP", number_of(queue));
    return bell->is_rung &= is_waiting;
}

static uint32_t cq_request(const struct tw_emu_mlx4_cq *cq)
{
    return be32toh(__atomic_load_n(&cq->model.attr.record[TW_MLX4_CQ_ARM], __ATOMIC_ACQUIRE));
}

static bool cq_is_armed(const void *queue)
{
    const struct tw_emu_mlx4_cq *cq = queue;
    const uint32_t request = cq_request(cq);

    return (request & (MLX4_CQ_DB_REQ_NOT | MLX4_CQ_DB_REQ_NOT_SOL)) &&
           request >> TW_MLX4_ARM_SEQUENCE_SHIFT == (cq->sequence & TW_MLX4_ARM_SEQUENCE_MASK);
}

/* No Ethernet frame is solicited, so a request for such events is answered only by an error. */
static void cq_poll(struct tw_emu_mlx4_cq *cq)
{
    const struct sn_mlx4_cq *model = &cq->model;

    if (!is_due(&cq->base.object, cq_is_armed))
        return;

    const uint32_t request = cq_request(cq);
    struct mlx4_cqe *last = tw_mlx4_cqe_in(model->attr.ring, model->attr.entry_size,
                                           (model->produced - 1) & (model->attr.depth - 1));

    if (((model->produced - request) & TW_MLX4_COUNTER_MASK) &&
        ((request & MLX4_CQ_DB_REQ_NOT) || mlx4dv_get_cqe_opcode(last) == MLX4_CQE_OPCODE_ERROR)) {
        cq->sequence++;
        tw_emu_cq_notify(&cq->base);
    }
}

static bool qp_has_work(const void *queue)
{
    return sn_mlx4_sq_has_work(&((const struct tw_emu_mlx4_qp *)queue)->sq);
}

/* Linux trusts the copy of the MAC address to turn a frame back only under SR-IOV. */
static void audit_loopback(const struct sn_mlx4_sq *sq)
{
    const struct mlx4_wqe_ctrl_seg *ctrl =
        (const void *)(sq->attr.ring + ((size_t)(sq->head & ((1u << sq->attr.log_bb_count) - 1))
                                        << sq->attr.log_stride));
    uint8_t mac[ETH_ALEN];

    memcpy(mempcpy(mac, &ctrl->srcrb_flags, 2), &ctrl->imm, sizeof(ctrl->imm));
    if (sn_mlx4_mac_node(mac) == sq->nic->wire.address && !(be32toh(ctrl->srcrb_flags) & 1))
        tw_emu_fault("a frame for the port's own MAC address lacks the force-loopback flag");
}

static bool qp_poll(struct tw_emu_mlx4_qp *qp)
{
    sn_mlx4_wq_flush(&qp->rq);
    if (!is_due(&qp->base.object, qp_has_work))
        return false;
    if (tw_emu.settings.strict && tw_emu_has_quirk(TW_EMU_NO_MAC_LOOPBACK))
        audit_loopback(&qp->sq);
    sn_mlx4_sq_execute(&qp->sq);
    qp->bell.is_rung = false;
    return true;
}

void tw_emu_mlx4_notify(enum sn_event event, void *owner)
{
    struct tw_emu_object *object = owner;
    struct tw_emu_mlx4_qp *qp = owner;

    if (event == SN_EVENT_CQ_OVERRUN) {
        tw_emu_event_raise(object, IBV_EVENT_CQ_ERR);
    } else if (object->type == TW_EMU_QP) {
        qp->base.state = qp->sq.state = IBV_QPS_ERR;
        qp->rq.state = IBV_WQS_ERR;
    }
}

bool tw_emu_mlx4_poll(void)
{
    bool worked = false;

    for (void *qp = tw_emu_object_first(TW_EMU_QP); qp; qp = tw_emu_object_next(qp))
        worked |= qp_poll(qp);
    for (struct tw_emu_mlx4_wq *wq = tw_emu_object_first(TW_EMU_WQ); wq;
         wq = tw_emu_object_next(wq))
        sn_mlx4_wq_flush(&wq->model);
    for (void *cq = tw_emu_object_first(TW_EMU_CQ); cq; cq = tw_emu_object_next(cq))
        cq_poll(cq);
    return worked;
}
