/* SPDX-License-Identifier: BSD-3-Clause */
/* The CQEs in which a ConnectX may differ from the software NIC. */
#include "emu/mlx5/mlx5.h"

#include "softnic/mlx5/cqe.h"
#include "softnic/mlx5/wqe.h"

#define VENDOR_SYNDROME_SEQUENCE_ERROR 0x99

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
