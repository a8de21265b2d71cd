/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a send WQE into a request, and checks it as the hardware would. */

#include "softnic/mlx5/wqe.h"

/* Reads the data segments that end the WQE, whose keys must grant ACCESS. */
static enum sn_status parse_data(const struct sn_mlx5_qp *qp, struct sn_mlx5_wqe *wqe,
                                 unsigned access, struct sn_mlx5_work *work, enum sn_mlx5_path path)
{
    uint64_t length = 0;
    unsigned count = 0;

    for (; wqe->next < wqe->end && (path == SN_MLX5_GENERAL || count == 0); count++) {
        const enum sn_status status = sn_mlx5_wqe_take_span(qp, wqe, access, &work->spans[count]);

        if (status != SN_OK)
            return status;
        length += work->spans[count].iov_len;
    }
    if (path != SN_MLX5_GENERAL && (count == 0 || wqe->next < wqe->end))
        return SN_LOCAL_OPERATION;
    work->request.local = (struct sn_spans){work->spans, count};
    work->request.length = length;
    return length <= (qp->attr.type == SN_MLX5_UD ? SN_MLX5_MTU : SN_MAX_MESSAGE) ? SN_OK
                                                                                  : SN_LOCAL_LENGTH;
}

static bool parse_remote(const struct sn_mlx5_qp *qp, struct sn_mlx5_wqe *wqe,
                         struct sn_request *request)
{
    const struct mlx5_wqe_raddr_seg *remote = sn_mlx5_wqe_take(wqe, sizeof(*remote));

    if (!remote || qp->attr.type == SN_MLX5_UD)
        return false;
    request->address = be64toh(remote->raddr);
    request->rkey = be32toh(remote->rkey);
    return true;
}

static uint64_t operand(const void *operands, unsigned index, unsigned size)
{
    return size == 8 ? be64toh(((const __be64 *)operands)[index])
                     : be32toh(((const __be32 *)operands)[index]);
}

static bool parse_operands(struct sn_mlx5_wqe *wqe, struct sn_mlx5_work *work)
{
    const uint8_t opcode = sn_mlx5_wqe_opcode(wqe);
    const unsigned modifier = wqe->opcode >> 24;
    const bool masked =
        opcode == MLX5_OPCODE_ATOMIC_MASKED_CS || opcode == MLX5_OPCODE_ATOMIC_MASKED_FA;
    const bool swap = opcode == MLX5_OPCODE_ATOMIC_CS || opcode == MLX5_OPCODE_ATOMIC_MASKED_CS;
    const unsigned size = masked && modifier == TW_MLX5_EXTENDED_ATOMIC ? 4 : 8;
    const void *operands = sn_mlx5_wqe_take(wqe, masked && swap ? 4 * size : TW_MLX5_SEGMENT);

    if (!operands || (masked && (modifier & ~1u) != TW_MLX5_EXTENDED_ATOMIC))
        return false;
    work->atomic =
        (struct sn_atomic){.operand = operand(operands, 0, size), .size = size, .is_swap = swap};
    if (swap) {
        work->atomic.compare = operand(operands, 1, size);
        work->atomic.operand_mask = masked ? operand(operands, 2, size) : UINT64_MAX;
        work->atomic.compare_mask = masked ? operand(operands, 3, size) : UINT64_MAX;
    } else if (masked) {
        work->atomic.operand_mask = operand(operands, 1, size);
    }
    return true;
}

static enum sn_status parse_atomic(const struct sn_mlx5_qp *qp, struct sn_mlx5_wqe *wqe,
                                   struct sn_mlx5_work *work, enum sn_mlx5_path path)
{
    if (!parse_remote(qp, wqe, &work->request) || !parse_operands(wqe, work))
        return SN_LOCAL_OPERATION;

    const enum sn_status status = parse_data(qp, wqe, IBV_ACCESS_LOCAL_WRITE, work, path);
    if (status != SN_OK)
        return status;
    if (work->request.local.count != 1 || work->request.length < work->atomic.size)
        return SN_LOCAL_LENGTH;
    work->atomic_reply = work->spans[0].iov_base;
    work->spans[0] = (struct iovec){&work->atomic, sizeof(work->atomic)};
    work->request.length = sizeof(work->atomic);
    return SN_OK;
}

enum sn_status sn_mlx5_wqe_parse(const struct sn_mlx5_qp *qp, struct sn_mlx5_wqe *wqe,
                                 struct sn_mlx5_work *work, enum sn_mlx5_path path)
{
    struct sn_request *request = &work->request;
    const uint8_t opcode = sn_mlx5_wqe_opcode(wqe);
    const uint8_t solicited =
        path == SN_MLX5_GENERAL && (wqe->ctrl->fm_ce_se & MLX5_WQE_CTRL_SOLICITED) ? SN_SOLICITED
                                                                                   : 0;

    work->atomic_reply = NULL;
    request->immediate = wqe->ctrl->imm;
    switch (opcode) {
    case MLX5_OPCODE_SEND:
    case MLX5_OPCODE_SEND_IMM:
        request->kind = SN_OP_SEND | solicited |
                        (opcode == MLX5_OPCODE_SEND_IMM ? SN_IMMEDIATE : 0) |
                        (qp->attr.awaits_delivery ? SN_ACKNOWLEDGE : 0);
        return parse_data(qp, wqe, 0, work, path);
    case MLX5_OPCODE_RDMA_WRITE:
    case MLX5_OPCODE_RDMA_WRITE_IMM:
        request->kind =
            SN_OP_WRITE | solicited | (opcode == MLX5_OPCODE_RDMA_WRITE_IMM ? SN_IMMEDIATE : 0);
        return parse_remote(qp, wqe, request) ? parse_data(qp, wqe, 0, work, path)
                                              : SN_LOCAL_OPERATION;
    case MLX5_OPCODE_RDMA_READ:
        request->kind = SN_OP_READ;
        return parse_remote(qp, wqe, request)
                   ? parse_data(qp, wqe, IBV_ACCESS_LOCAL_WRITE, work, path)
                   : SN_LOCAL_OPERATION;
    case MLX5_OPCODE_ATOMIC_CS:
    case MLX5_OPCODE_ATOMIC_FA:
    case MLX5_OPCODE_ATOMIC_MASKED_CS:
    case MLX5_OPCODE_ATOMIC_MASKED_FA:
        request->kind = SN_OP_ATOMIC;
        return parse_atomic(qp, wqe, work, path);
    default:
        return SN_LOCAL_OPERATION;
    }
}
