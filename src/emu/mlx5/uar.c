/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * UAR pages, and the check of what is written to them.
 *
 * The pages are plain memory, so a write is seen only if it is still there at the next look. Queues
 * may share a register: one whose doorbell may have been overwritten by another's is taken as rung.
 */
#include "emu/mlx5/mlx5.h"

#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CQ_REGISTER   0x20
#define SEND_REGISTER 0x800
#define BUFFER_SIZE   (1 << (TW_EMU_MLX5_LOG_REGISTER_SIZE - 1))

static void uar_release(struct tw_emu_object *object)
{
    munmap(((struct tw_emu_mlx5_uar *)object)->page, getpagesize());
}

int tw_emu_mlx5_alloc_uar(struct tw_emu_call *call)
{
    struct tw_emu_mlx5_context *context = (struct tw_emu_mlx5_context *)call->context;
    const uint64_t type = tw_emu_call_value(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE);
    const uint32_t length = getpagesize();
    const uint64_t offset = (uint64_t)context->uar_count * length;

    if (type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC &&
        (type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF || !tw_emu_has(TW_EMU_BLUEFLAME)))
        return tw_emu_refuse(EOPNOTSUPP, "there is no UAR of type %" PRIu64, type);
    if (offset >= (uint64_t)TW_EMU_FILE_SIZE)
        return tw_emu_refuse(ENOMEM, "the context has had all its UARs");

    struct tw_emu_mlx5_uar *uar = tw_emu_object_create(call->context, TW_EMU_UAR, sizeof(*uar));

    if (!uar)
        return ENOMEM;
    uar->page = tw_emu_context_map(call->context, offset, length);
    if (!uar->page)
        return tw_emu_object_commit(&uar->object, ENOMEM);
    uar->object.release = uar_release;
    context->uar_count++;
    tw_emu_call_reply_handle(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, uar->object.handle);
    tw_emu_call_reply(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset, sizeof(offset));
    tw_emu_call_reply(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &length, sizeof(length));
    tw_emu_call_reply(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, &uar->object.handle,
                      sizeof(uar->object.handle));
    return 0;
}

int tw_emu_mlx5_free_uar(struct tw_emu_call *call)
{
    struct tw_emu_object *uar = tw_emu_object_find(
        call->context, TW_EMU_UAR, tw_emu_call_value(call, MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE));

    if (!uar)
        return tw_emu_refuse(EINVAL, "no such UAR");
    uar->orphan = true;
    return uar->holders ? 0 : tw_emu_object_destroy(uar);
}

/* A send doorbell is a WQE's first 8 bytes. Returns what is wrong with this one, or NULL. */
static const char *send_doorbell_take(struct tw_emu_mlx5_uar *uar, unsigned buffer,
                                      uint64_t doorbell)
{
    const uint32_t qpn_ds = (uint32_t)be64toh(doorbell);
    const uint16_t index = be64toh(doorbell) >> 40;
    const struct sn_mlx5_qp *model = sn_qp_find(&tw_emu_mlx5_nic()->qps, sn_qpn_index(qpn_ds >> 8));

    if (!model || model->qpn != qpn_ds >> 8 || !model->attr.sq_depth)
        return "names no send queue";

    struct tw_emu_mlx5_qp *qp = model->attr.owner;
    const size_t size = (size_t)(qpn_ds & TW_MLX5_MAX_SEGMENTS) * TW_MLX5_SEGMENT;
    const uint16_t end = index + (size + MLX5_SEND_WQE_BB - 1) / MLX5_SEND_WQE_BB;
    const size_t offset = (size_t)(index & (model->attr.sq_depth - 1)) * MLX5_SEND_WQE_BB;

    if (qp->uar != uar)
        return "is not in its QP's UAR";
    if ((int16_t)(end - qp->rung) > 0) {
        if ((int16_t)(tw_emu_mlx5_qp_posted(qp) - end) < 0)
            return "is ahead of the doorbell record";
        if (memcmp(model->attr.sq_ring + offset, &doorbell, sizeof(doorbell)) != 0)
            return "differs from the WQE in the ring";
        qp->rung = end;
        qp->patience.looks = 0;
    }
    qp->registers = 1u << buffer / 2;
    uar->rung_registers |= qp->registers;
    return NULL;
}

/* Its second half is the CQ's number. */
static const char *cq_doorbell_take(struct tw_emu_mlx5_uar *uar, uint64_t doorbell)
{
    if (!tw_emu_object_find(uar->object.context, TW_EMU_CQ, (uint32_t)be64toh(doorbell)))
        return "names no CQ";
    uar->cq_doorbells++;
    return NULL;
}

static void uar_collect(struct tw_emu_mlx5_uar *uar)
{
    bool is_wrong = false;

    uar->rung_registers = 0;
    for (unsigned buffer = 0; buffer <= TW_EMU_MLX5_BUFFERS; buffer++) {
        const bool is_send = buffer < TW_EMU_MLX5_BUFFERS;
        const unsigned offset = is_send ? SEND_REGISTER + buffer * BUFFER_SIZE : CQ_REGISTER;
        _Atomic uint64_t *word = (_Atomic uint64_t *)(uar->page + offset);
        uint64_t doorbell = *word;

        if (!doorbell)
            continue;

        const char *fault =
            is_send ? send_doorbell_take(uar, buffer, doorbell) : cq_doorbell_take(uar, doorbell);

        if (!fault) {
            atomic_compare_exchange_strong(word, &doorbell, 0);
            tw_emu.counters.doorbells++;
        } else if (tw_emu_patience_ends(&uar->patience, is_wrong = true)) {
            tw_emu_fault("doorbell %016" PRIx64 " at UAR offset %#x %s", be64toh(doorbell), offset,
                         fault);
        }
    }
    if (!is_wrong)
        uar->patience.looks = 0;
}

void tw_emu_mlx5_doorbells_collect(void)
{
    for (void *uar = tw_emu_object_first(TW_EMU_UAR); uar; uar = tw_emu_object_next(uar))
        uar_collect(uar);
}

/* Whether another QP has just used a register that is, or may be, this one's. */
static bool qp_may_be_overwritten(const struct tw_emu_mlx5_qp *qp)
{
    return qp->uar->rung_registers & (qp->registers ? qp->registers : ~0u);
}

bool tw_emu_mlx5_qp_is_rung(struct tw_emu_mlx5_qp *qp)
{
    const uint16_t posted = tw_emu_mlx5_qp_posted(qp);

    if (qp_may_be_overwritten(qp))
        qp->rung = posted;
    if (tw_emu_patience_ends(&qp->patience, posted != qp->rung))
        tw_emu_fault("QP %#x has posted up to block %u, but rung its doorbell only up to %u",
                     qp->base.number, posted, qp->rung);
    return posted == qp->rung;
}

bool tw_emu_mlx5_cq_is_rung(struct tw_emu_mlx5_cq *cq)
{
    const bool is_rung = cq->cq_doorbells != cq->uar->cq_doorbells;

    if (tw_emu_patience_ends(&cq->patience, !is_rung))
        tw_emu_fault("CQ %#x is armed in its record, but its doorbell has not been rung",
                     cq->base.object.handle);
    cq->cq_doorbells = cq->uar->cq_doorbells;
    return is_rung;
}
