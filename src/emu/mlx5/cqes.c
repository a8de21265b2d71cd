/* SPDX-License-Identifier: BSD-3-Clause */
/* The CQEs in which a ConnectX may differ from the software NIC. */
#include "emu/mlx5/mlx5.h"

#include "softnic/mlx5/cqe.h"
#include "softnic/mlx5/wqe.h"

#include <stdlib.h>

#define VENDOR_SYNDROME_SEQUENCE_ERROR 0x99

int tw_emu_mlx5_cq_intercept(struct tw_emu_mlx5_cq *cq)
{
    struct sn_mlx5_cq_attr *attr = &cq->model.attr;

    if (cq->program_ring)
        return 0;

    uint8_t *own_ring = calloc(attr->depth, attr->entry_size);

    if (!own_ring)
        return ENOMEM;
    cq->program_ring = attr->ring;
    cq->forwarded = cq->model.produced;
    attr->ring = own_ring;
    return 0;
}

/* The software NIC says more than any source promises. This takes that out. */
static void edit(const struct tw_emu_mlx5_cq *cq, struct mlx5_cqe64 *cqe)
{
    struct mlx5_err_cqe *error = (struct mlx5_err_cqe *)cqe;

    if (tw_mlx5_cqe_opcode(cqe) == MLX5_CQE_RESP_ERR &&
        !tw_emu_has_quirk(TW_EMU_NAMED_TRUNCATION)) {
        memset(error->rsvd0, 0, sizeof(error->rsvd0));
        memset(error->rsvd1, 0, sizeof(error->rsvd1));
    } else if (tw_emu_has_quirk(TW_EMU_BROKEN_LIST) && cqe->app_op == TW_MLX5_TM_CONSUMED_MSG) {
        cqe->byte_cnt = htobe32(be32toh(cqe->byte_cnt) / 2);
    } else if (tw_emu_has_quirk(TW_EMU_OTHER_PHASE_RULE) && cqe->app_op == TW_MLX5_TM_NOOP) {
        cqe->tm_cqe.hw_phase_cnt = htobe16(cq->last_reported);
    }
}

static struct mlx5_cqe64 *own_cqe(const struct tw_emu_mlx5_cq *cq, uint32_t number)
{
    const struct sn_mlx5_cq_attr *attr = &cq->model.attr;

    return (struct mlx5_cqe64 *)(attr->ring +
                                 ((size_t)(number & (attr->depth - 1)) + 1) * attr->entry_size) -
           1;
}

/* Hands the program the CQE that the NIC wrote as NUMBER, as the next in its ring. */
static void hand_over(struct tw_emu_mlx5_cq *cq, uint32_t number)
{
    const struct sn_mlx5_cq_attr *attr = &cq->model.attr;
    const size_t last = attr->entry_size - 1; /* op_own */
    struct mlx5_cqe64 *cqe = own_cqe(cq, number);
    uint8_t *to = cq->program_ring + (size_t)(cq->forwarded & (attr->depth - 1)) * attr->entry_size;
    const bool owner = cq->forwarded++ & attr->depth;

    edit(cq, cqe);
    memcpy(to, &cqe->op_own - last, last);
    __atomic_store_n(&to[last], (cqe->op_own & ~MLX5_CQE_OWNER_MASK) | owner, __ATOMIC_RELEASE);
}

static bool is_list_operation(const struct mlx5_cqe64 *cqe)
{
    return cqe->app == TW_MLX5_APP_TAG_MATCHING && cqe->app_op >= TW_MLX5_TM_APPEND &&
           cqe->app_op <= TW_MLX5_TM_NOOP;
}

/* The first waiting CQE of a list operation, if it is a REMOVE that has lost; otherwise END. */
static uint32_t find_lost_remove(const struct tw_emu_mlx5_cq *cq, uint32_t end)
{
    for (uint32_t number = cq->forwarded; number != end; number++) {
        const struct mlx5_cqe64 *cqe = own_cqe(cq, number);

        if (is_list_operation(cqe))
            return cqe->app_op == TW_MLX5_TM_REMOVE &&
                           !(be32toh(cqe->tm_cqe.success) & MLX5_TMC_SUCCESS)
                       ? number
                       : end;
    }
    return end;
}

void tw_emu_mlx5_cq_forward(struct tw_emu_mlx5_cq *cq)
{
    const uint32_t first = cq->forwarded, end = cq->model.produced;

    if (!cq->program_ring)
        return;

    const uint32_t passer = tw_emu_has_quirk(TW_EMU_REMOVE_FIRST) ? find_lost_remove(cq, end) : end;

    if (passer != end) {
        tw_emu.counters.removes_first += passer != first;
        hand_over(cq, passer);
    }
    for (uint32_t number = first; number != end; number++) {
        if (number != passer)
            hand_over(cq, number);
    }
    cq->held_since = 0;
}

/* For a REMOVE to pass a match, that has to be held back for a while. */
static bool is_held(struct tw_emu_mlx5_cq *cq)
{
    if (!tw_emu_has_quirk(TW_EMU_REMOVE_FIRST) || !cq->program_ring ||
        cq->forwarded == cq->model.produced)
        return false;

    const uint8_t event = own_cqe(cq, cq->forwarded)->app_op;

    if (cq->has_event || (event != TW_MLX5_TM_CONSUMED && event != TW_MLX5_TM_CONSUMED_MSG))
        return false;
    cq->held_since = cq->held_since ?: tw_now();
    return tw_now() - cq->held_since < 2 * TW_MILLISECOND;
}

void tw_emu_mlx5_forward_cqes(void)
{
    for (struct tw_emu_mlx5_cq *cq = tw_emu_object_first(TW_EMU_CQ); cq;
         cq = tw_emu_object_next(cq)) {
        if (!cq->model.overrun && !is_held(cq))
            tw_emu_mlx5_cq_forward(cq);
    }
}

bool tw_emu_mlx5_abort_receive(struct tw_emu_mlx5_qp *qp)
{
    struct sn_mlx5_cq *cq = sn_mlx5_qp_recv_cq(&qp->model);
    struct sn_mlx5_writer writer = sn_mlx5_writer(cq, &qp->model);

    if (!sn_mlx5_cq_find_room(cq) || sn_mlx5_rq_count_posted(qp->model.attr.rq) == 0)
        return false;

    const uint16_t index = qp->model.attr.rq->head;

    sn_mlx5_rq_take(qp->model.attr.rq);
    sn_mlx5_writer_locate(&writer, cq->attr.entry_size);

    const struct mlx5_err_cqe error = {
        .vendor_err_synd = VENDOR_SYNDROME_SEQUENCE_ERROR,
        .syndrome = MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR,
        .s_wqe_opcode_qpn = htobe32(qp->model.qpn),
        .wqe_counter = htobe16(index),
    };

    memcpy(writer.next, &error, offsetof(struct mlx5_err_cqe, op_own));
    __atomic_store_n(&writer.next->op_own,
                     MLX5_CQE_RESP_ERR << 4 | !!(cq->produced++ & cq->attr.depth),
                     __ATOMIC_RELEASE);
    if (cq->arming != SN_MLX5_UNARMED)
        sn_mlx5_cq_signal(cq, true);
    return true;
}
