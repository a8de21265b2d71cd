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

    if (tw_mlx5_cqe_opcode(cqe) == MLX5_CQE_RESP_ERR) {
        memset(error->rsvd0, 0, sizeof(error->rsvd0));
        memset(error->rsvd1, 0, sizeof(error->rsvd1));
    } else if (tw_emu_has_quirk(TW_EMU_OTHER_PHASE_RULE) && cqe->app_op == TW_MLX5_TM_NOOP) {
        cqe->tm_cqe.hw_phase_cnt = htobe16(cq->last_reported);
    }
}

void tw_emu_mlx5_cq_forward(struct tw_emu_mlx5_cq *cq)
{
    const struct sn_mlx5_cq_attr *attr = &cq->model.attr;
    const size_t last = attr->entry_size - 1; /* op_own, which hands the entry over */

    while (cq->program_ring && cq->forwarded != cq->model.produced) {
        const size_t offset = (size_t)(cq->forwarded++ & (attr->depth - 1)) * attr->entry_size;
        uint8_t *entry = attr->ring + offset;

        edit(cq, (struct mlx5_cqe64 *)(entry + attr->entry_size) - 1);
        memcpy(cq->program_ring + offset, entry, last);
        __atomic_store_n(&cq->program_ring[offset + last], entry[last], __ATOMIC_RELEASE);
    }
}

void tw_emu_mlx5_forward_cqes(void)
{
    for (struct tw_emu_mlx5_cq *cq = tw_emu_object_first(TW_EMU_CQ); cq;
         cq = tw_emu_object_next(cq)) {
        if (!cq->model.overrun)
            tw_emu_mlx5_cq_forward(cq);
    }
}

bool tw_emu_mlx5_abort_receive(struct tw_emu_mlx5_qp *qp)
{
    struct sn_mlx5_cq *cq = sn_mlx5_qp_recv_cq(&qp->model);
    struct sn_mlx5_writer writer = sn_mlx5_writer(cq, &qp->model);
    uint16_t index;

    if (sn_mlx5_cq_room(cq) == 0 || !sn_mlx5_rq_take(qp->model.attr.rq, &index))
        return false;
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
