/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks and executes tag-list WQEs. */

#include "softnic/mlx5/list.h"

#include "softnic/mlx5/cqe.h"

/* False if a message has taken the entry. That message's CQE comes before this operation's. */
static bool remove_entry(struct sn_mlx5_rq *rq, uint16_t slot)
{
    rq->nic->counters.removes++;
    if (sn_taglist_take(&rq->list, slot, SN_TAG_FREE))
        return true;
    rq->nic->counters.late_removes++;
    if (rq->list.tags[slot].place != SN_TAG_UNLISTED)
        sn_mlx5_announce(rq, slot);
    return false;
}

TW_INLINE void complete(const struct sn_mlx5_qp *qp, uint8_t event, uint16_t slot, bool success)
{
    const struct sn_mlx5_rq *rq = qp->attr.rq;
    struct sn_mlx5_writer writer = sn_mlx5_writer(rq->attr.cq, qp);
    /* mlx5_tm_cqe.success and hw_phase_cnt */
    const uint64_t result =
        (success ? (uint64_t)MLX5_TMC_SUCCESS << 32 : 0) | (uint32_t)rq->unexpected << 16;

    sn_mlx5_cqe_write(&writer, (struct sn_mlx5_cqe){.opcode = MLX5_CQE_NO_PACKET,
                                                    .event = event,
                                                    .slot = slot,
                                                    .wqe_counter = qp->head,
                                                    .header = {htobe64(result)}});
}

enum sn_status sn_mlx5_list_execute(struct sn_mlx5_qp *qp, const struct tw_mlx5_list_wqe *wqe,
                                    unsigned segments)
{
    struct sn_mlx5_rq *rq = qp->attr.rq;
    const unsigned least = offsetof(struct tw_mlx5_list_wqe, data) / TW_MLX5_SEGMENT;

    if (tw_unlikely(qp->attr.type != SN_MLX5_RC || !rq || segments < least || segments > least + 1))
        return SN_LOCAL_OPERATION;

    const uint8_t opcode = wqe->tm.opcode;
    uint16_t slot = opcode == TW_MLX5_LIST_NOP ? 0 : be16toh(wqe->tm.index);
    uint8_t event = TW_MLX5_TM_NOOP;
    bool success = true;

    if (tw_unlikely(slot >= rq->attr.list_slots))
        return SN_LOCAL_OPERATION;
    if (opcode == TW_MLX5_LIST_APPEND) {
        const uint16_t next_slot = slot;

        slot = rq->next_slot;
        event = TW_MLX5_TM_APPEND;
        if (segments == least || !sn_mlx5_list_can_append(rq, next_slot))
            return SN_LOCAL_OPERATION;
    } else if (opcode == TW_MLX5_LIST_REMOVE) {
        event = TW_MLX5_TM_REMOVE;
        success = remove_entry(rq, slot);
    } else if (opcode != TW_MLX5_LIST_NOP) {
        return SN_LOCAL_OPERATION;
    }

    sn_mlx5_list_update(rq, wqe, opcode == TW_MLX5_LIST_APPEND,
                        wqe->tm.flags & TW_MLX5_LIST_COUNT_VALID);

    if (tw_unlikely(wqe->tm.flags & TW_MLX5_LIST_WANT_CQE))
        complete(qp, event, slot, success);
    return SN_OK;
}
