/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps the data of the sends and short writes that wait, for a DC initiator
 * that reads at the doorbell.
 */

#include "softnic/mlx5/wqe.h"

#include <stdlib.h>

/* False without memory. A WQE that is malformed needs no copy: it fails when its turn comes. */
static bool read_data(struct sn_mlx5_qp *qp, struct sn_mlx5_wqe wqe, uint16_t number)
{
    const uint8_t opcode = sn_mlx5_wqe_opcode(&wqe);
    struct sn_mlx5_work work;

    if ((opcode != MLX5_OPCODE_SEND && opcode != MLX5_OPCODE_SEND_IMM &&
         opcode != MLX5_OPCODE_RDMA_WRITE) ||
        !sn_mlx5_wqe_take_av(&wqe) ||
        sn_mlx5_wqe_parse(qp, &wqe, &work, SN_MLX5_GENERAL) != SN_OK ||
        (opcode == MLX5_OPCODE_RDMA_WRITE && work.request.length > SN_LONGEST_SURE_SEND))
        return true;

    struct sn_mlx5_message *message = malloc(sizeof(*message) + work.request.length);

    if (!message)
        return false;
    *message =
        (struct sn_mlx5_message){.number = number, .span = {message + 1, work.request.length}};
    sn_spans_gather(work.request.local, 0, message + 1, work.request.length);
    *(qp->ahead.first ? &qp->ahead.last->next : &qp->ahead.first) = message;
    qp->ahead.last = message;
    return true;
}

TW_COLD bool sn_mlx5_read_ahead(struct sn_mlx5_qp *qp, uint16_t posted)
{
    struct sn_mlx5_wqe_copy copy;

    qp->ahead.blocks = tw_max(qp->ahead.blocks, qp->offered); /* an offer holds its data */
    for (uint16_t number = qp->head + qp->ahead.blocks;
         sn_mlx5_qp_has_wqe(qp, number, posted - qp->ahead.blocks);
         number = qp->head + qp->ahead.blocks) {
        if (!read_data(qp, sn_mlx5_qp_fetch(qp, number, &copy), number))
            return false;
        qp->ahead.blocks += sn_mlx5_ctrl_blocks(sn_mlx5_qp_block(qp, number));
    }
    sn_mlx5_qp_choose_paths(qp);
    return true;
}

TW_COLD void sn_mlx5_read_ahead_release(struct sn_mlx5_qp *qp, uint16_t blocks)
{
    while (qp->ahead.first && (uint16_t)(qp->ahead.first->number - qp->head) < blocks) {
        struct sn_mlx5_message *message = qp->ahead.first;

        qp->ahead.first = message->next;
        free(message);
    }
    qp->ahead.blocks -= tw_min(blocks, qp->ahead.blocks);
    sn_mlx5_qp_choose_paths(qp);
}
