/* SPDX-License-Identifier: BSD-3-Clause */
/* The send queue of a raw packet QP: the driver's checks of its size, and WQEs into frames. */

#include "softnic/mlx4/model.h"

#include "base/copy.h"

#include <errno.h>

static int check_size(const struct sn_mlx4_sq_attr *attr, struct tw_error *error)
{
    if (attr->log_stride < TW_MLX4_MIN_LOG_STRIDE || attr->log_stride > SN_MLX4_MAX_LOG_STRIDE ||
        attr->log_bb_count > SN_MLX4_LOG_MAX_WQES)
        return tw_fail(error, EINVAL,
                       "log_sq_stride %u with log_sq_bb_count %u: they go from %d to %d, and to %d",
                       attr->log_stride, attr->log_bb_count, TW_MLX4_MIN_LOG_STRIDE,
                       SN_MLX4_MAX_LOG_STRIDE, SN_MLX4_LOG_MAX_WQES);

    const struct ibv_qp_cap *promised = &attr->promised;
    const size_t stride = (size_t)1 << attr->log_stride;
    const size_t room = stride - sizeof(struct mlx4_wqe_ctrl_seg);
    if ((size_t)promised->max_send_wr + tw_mlx4_sq_headroom(attr->log_stride) >
            (size_t)1 << attr->log_bb_count ||
        promised->max_send_sge > room / TW_MLX4_SEGMENT ||
        promised->max_inline_data > room - stride / TW_MLX4_BLOCK * sizeof(__be32))
        return tw_fail(error, EINVAL,
                       "log_sq_stride %u with log_sq_bb_count %u cannot hold %u WQEs of %u entries "
                       "or %u inline bytes, and their headroom",
                       attr->log_stride, attr->log_bb_count, promised->max_send_wr,
                       promised->max_send_sge, promised->max_inline_data);
    return 0;
}

int sn_mlx4_sq_init(struct sn_mlx4_sq *sq, struct sn_mlx4 *nic, const struct sn_mlx4_sq_attr *attr,
                    struct tw_error *error)
{
    if (check_size(attr, error))
        return -1;
    *sq =
        (struct sn_mlx4_sq){.attr = *attr, .qpn = sn_mlx4_numbers_take(nic, 1, error), .nic = nic};
    return sq->qpn ? 0 : -1;
}

void sn_mlx4_sq_modify(struct sn_mlx4_sq *sq, enum ibv_qp_state state)
{
    sq->state = state;
    if (state == IBV_QPS_RESET)
        sq->head = 0;
}

void sn_mlx4_sq_destroy(struct sn_mlx4_sq *sq)
{
    sn_mlx4_numbers_release(sq->nic, sq->qpn, 1);
}

TW_INLINE const struct mlx4_wqe_ctrl_seg *next_wqe(const struct sn_mlx4_sq *sq)
{
    const size_t slot = sq->head & ((1u << sq->attr.log_bb_count) - 1);

    return (const void *)(sq->attr.ring + (slot << sq->attr.log_stride));
}

bool sn_mlx4_sq_has_work(const struct sn_mlx4_sq *sq)
{
    return sq->state >= IBV_QPS_RTS &&
           be32toh(__atomic_load_n(&next_wqe(sq)->owner_opcode, __ATOMIC_ACQUIRE)) >> 31 ==
               (sq->head >> sq->attr.log_bb_count & 1u);
}

/* Copies the WQE's data into nic->frame. Returns a syndrome, or 0. */
TW_INLINE uint8_t gather(const struct sn_mlx4_sq *sq, const uint8_t *wqe, size_t size,
                         uint32_t *length)
{
    for (size_t at = sizeof(struct mlx4_wqe_ctrl_seg); at < size;) {
        const struct mlx4_wqe_data_seg *entry = (const void *)(wqe + at);
        const uint32_t count = be32toh(entry->byte_count);
        const uint32_t part = count & ~MLX4_INLINE_SEG;
        const void *bytes = &entry->lkey;

        if (count & MLX4_INLINE_SEG) {
            const size_t span = tw_align_up(sizeof(count) + part, TW_MLX4_SEGMENT);

            /* This also refuses the all-ones stamp with which software marks unused blocks. */
            if (at % MLX4_INLINE_ALIGN + span > MLX4_INLINE_ALIGN || at + span > size)
                return MLX4_CQE_SYNDROME_LOCAL_QP_OP_ERR;
            at += span;
        } else {
            bytes = sn_memory_resolve(sq->nic->port.memory, be32toh(entry->lkey), sq->attr.pd,
                                      be64toh(entry->addr), part, 0);
            if (!bytes || part == 0) /* 0 stands for 2 GiB */
                return MLX4_CQE_SYNDROME_LOCAL_PROT_ERR;
            at += TW_MLX4_SEGMENT;
        }
        if (part > SN_MLX4_MAX_FRAME - *length)
            return MLX4_CQE_SYNDROME_LOCAL_LENGTH_ERR;
        tw_copy(sq->nic->frame + *length, bytes, part);
        *length += part;
    }
    return *length < ETH_HLEN ? MLX4_CQE_SYNDROME_LOCAL_LENGTH_ERR : 0;
}

/* The port loops a frame back only if the control segment names the port's own address. */
TW_INLINE bool asks_for_loopback(const struct mlx4_wqe_ctrl_seg *ctrl, const uint8_t *mac)
{
    return memcmp(&ctrl->srcrb_flags, mac, 2) == 0 && memcmp(&ctrl->imm, mac + 2, 4) == 0;
}

TW_NOINLINE static uint8_t send_frame(struct sn_mlx4_sq *sq, const struct mlx4_wqe_ctrl_seg *ctrl,
                                      size_t size)
{
    struct sn_mlx4 *nic = sq->nic;
    uint32_t length = 0;
    const uint8_t syndrome = gather(sq, (const uint8_t *)ctrl, size, &length);
    if (tw_unlikely(syndrome))
        return syndrome;

    if (tw_unlikely(length < ETH_ZLEN)) {
        memset(nic->frame + length, 0, ETH_ZLEN - length);
        length = ETH_ZLEN;
    }
    const bool is_summed = sn_mlx4_checksums_fill(nic->frame, length, be32toh(ctrl->srcrb_flags));
    if (sn_mlx4_mac_node(nic->frame) != nic->wire.address || asks_for_loopback(ctrl, nic->frame))
        sn_mlx4_wire_send(&nic->wire, &(struct sn_mlx4_frame){nic->frame, length, is_summed});
    return 0;
}

TW_INLINE uint8_t execute(struct sn_mlx4_sq *sq, const struct mlx4_wqe_ctrl_seg *ctrl,
                          uint8_t opcode)
{
    const size_t size = (size_t)(ctrl->fence_size & TW_MLX4_WQE_SIZE_MASK) * TW_MLX4_SEGMENT;

    if (tw_unlikely(sq->state == IBV_QPS_ERR))
        return MLX4_CQE_SYNDROME_WR_FLUSH_ERR;
    if (tw_unlikely(opcode != MLX4_OPCODE_SEND || size > (size_t)1 << sq->attr.log_stride))
        return opcode == MLX4_OPCODE_NOP ? 0 : MLX4_CQE_SYNDROME_LOCAL_QP_OP_ERR;
    const uint8_t syndrome = sn_mlx4_memo_send(&sq->nic->wire, (const uint8_t *)ctrl, size)
                                 ? 0
                                 : send_frame(sq, ctrl, size);
    sq->nic->counters.sent += !syndrome;
    return syndrome;
}

TW_COLD static void fail(struct sn_mlx4_sq *sq)
{
    if (sq->state != IBV_QPS_ERR)
        sn_port_report(&sq->nic->port, SN_EVENT_QUEUE_FAILED, sq->attr.owner);
    sq->state = IBV_QPS_ERR;
}

TW_FLATTEN void sn_mlx4_sq_execute(struct sn_mlx4_sq *sq)
{
    for (; sn_mlx4_sq_has_work(sq); sq->head++) {
        const struct mlx4_wqe_ctrl_seg *ctrl = next_wqe(sq);
        const uint8_t opcode = be32toh(ctrl->owner_opcode) & TW_MLX4_WQE_OPCODE;
        const uint8_t syndrome = execute(sq, ctrl, opcode);

        if (tw_unlikely(syndrome))
            fail(sq);
        if (syndrome || (ctrl->srcrb_flags & htobe32(MLX4_WQE_CTRL_CQ_UPDATE)))
            sn_mlx4_cq_write(sq->attr.cq,
                             &(struct sn_mlx4_completion){.queue = sq->qpn,
                                                          .wqe_index = sq->head,
                                                          .opcode = opcode | MLX4_CQE_IS_SEND_MASK,
                                                          .syndrome = syndrome});
        sq->nic->port.worked = true;
    }
}
