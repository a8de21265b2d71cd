/* SPDX-License-Identifier: BSD-3-Clause */
/* Fetches WQEs from their rings, and reads a send WQE into a checked request. */
#pragma once

#include "softnic/mlx5/model.h"

/* A WQE in contiguous bytes, and how far it has been read. */
struct sn_mlx5_wqe {
    const struct mlx5_wqe_ctrl_seg *ctrl;
    const uint8_t *next;
    const uint8_t *end;
    uint32_t opcode; /* with its modifier; a fast path knows it as a constant */
};

/* Room for the largest WQE. */
struct sn_mlx5_wqe_copy {
    uint8_t blocks[(TW_MLX5_MAX_SEGMENTS + 1) * TW_MLX5_SEGMENT / MLX5_SEND_WQE_BB]
                  [MLX5_SEND_WQE_BB];
} __attribute__((aligned(TW_MLX5_SEGMENT)));

struct sn_mlx5_work {
    struct sn_request request;
    struct iovec spans[SN_MAX_SPANS];
    struct sn_atomic atomic;
    void *atomic_reply;
};

/* Reads what follows the address vector. A fast PATH takes one data segment, and no flags. */
enum sn_status sn_mlx5_wqe_parse(const struct sn_mlx5_qp *qp, struct sn_mlx5_wqe *wqe,
                                 struct sn_mlx5_work *work, enum sn_mlx5_path path);

TW_INLINE uint32_t sn_mlx5_ctrl_opcode(const struct mlx5_wqe_ctrl_seg *ctrl)
{
    return be32toh(ctrl->opmod_idx_opcode) & ~(UINT16_MAX << 8);
}

TW_INLINE unsigned sn_mlx5_ctrl_segments(const struct mlx5_wqe_ctrl_seg *ctrl)
{
    return be32toh(ctrl->qpn_ds) & TW_MLX5_MAX_SEGMENTS;
}

TW_INLINE unsigned sn_mlx5_ctrl_blocks(const struct mlx5_wqe_ctrl_seg *ctrl)
{
    return tw_mlx5_blocks_of_segments(sn_mlx5_ctrl_segments(ctrl));
}

/* SEGMENTS counts the control segment, which is taken as read. */
TW_INLINE struct sn_mlx5_wqe sn_mlx5_wqe_at(const void *start, size_t segments)
{
    return (struct sn_mlx5_wqe){start, (const uint8_t *)start + TW_MLX5_SEGMENT,
                                (const uint8_t *)start + segments * TW_MLX5_SEGMENT,
                                sn_mlx5_ctrl_opcode(start)};
}

/* The next SIZE bytes, or NULL if the WQE ends before them. */
TW_INLINE const void *sn_mlx5_wqe_take(struct sn_mlx5_wqe *wqe, size_t size)
{
    const uint8_t *segment = wqe->next;

    if (tw_unlikely(size > (size_t)(wqe->end - segment)))
        return NULL;
    wqe->next += size;
    return segment;
}

/* The address vector, compact or extended, or NULL if the WQE ends within it. */
TW_INLINE const struct mlx5_wqe_av *sn_mlx5_wqe_take_av(struct sn_mlx5_wqe *wqe)
{
    const struct mlx5_wqe_av *av = sn_mlx5_wqe_take(wqe, TW_MLX5_AV_COMPACT);

    if (av && tw_unlikely(tw_mlx5_av_is_extended(av)) &&
        !sn_mlx5_wqe_take(wqe, sizeof(*av) - TW_MLX5_AV_COMPACT))
        return NULL;
    return av;
}

TW_INLINE uint8_t sn_mlx5_wqe_opcode(const struct sn_mlx5_wqe *wqe)
{
    return wqe->opcode;
}

/* The size of a data segment, whose count of 0 stands for 2 GiB. */
TW_INLINE uint32_t sn_mlx5_segment_length(const struct mlx5_wqe_data_seg *segment)
{
    if (tw_unlikely(segment->lkey == htobe32(MLX5_INVALID_LKEY)))
        return 0;
    return tw_likely(segment->byte_count) ? be32toh(segment->byte_count) : SN_MAX_MESSAGE;
}

/* Reads the next data segment, which must exist, and whose key must grant ACCESS. */
TW_INLINE enum sn_status sn_mlx5_wqe_take_span(const struct sn_mlx5_qp *qp, struct sn_mlx5_wqe *wqe,
                                               unsigned access, struct iovec *span)
{
    const struct mlx5_wqe_data_seg *segment = (const void *)wqe->next;
    const uint32_t count = be32toh(segment->byte_count);

    if (count & MLX5_INLINE_SEG) {
        const size_t length = count & ~MLX5_INLINE_SEG;

        *span = (struct iovec){(uint8_t *)wqe->next + sizeof(count), length};
        return !access &&
                       sn_mlx5_wqe_take(wqe, tw_align_up(sizeof(count) + length, TW_MLX5_SEGMENT))
                   ? SN_OK
                   : SN_LOCAL_OPERATION;
    }
    wqe->next += sizeof(*segment);
    span->iov_len = sn_mlx5_segment_length(segment);
    span->iov_base = sn_memory_resolve(qp->nic->port.memory, be32toh(segment->lkey), qp->attr.pd,
                                       be64toh(segment->addr), span->iov_len, access);
    return span->iov_base || span->iov_len == 0 ? SN_OK : SN_LOCAL_PROTECTION;
}

TW_INLINE const void *sn_mlx5_qp_block(const struct sn_mlx5_qp *qp, unsigned number)
{
    return qp->attr.sq_ring + (size_t)(number & (qp->attr.sq_depth - 1)) * MLX5_SEND_WQE_BB;
}

TW_INLINE bool sn_mlx5_qp_wraps(const struct sn_mlx5_qp *qp, uint16_t number, unsigned blocks)
{
    return blocks - 1 > tw_mlx5_blocks_after(number, qp->attr.sq_depth);
}

/* Whether a whole WQE starts at block NUMBER, from which on the record covers POSTED blocks. */
TW_INLINE bool sn_mlx5_qp_has_wqe(const struct sn_mlx5_qp *qp, uint16_t number, uint16_t posted)
{
    const struct mlx5_wqe_ctrl_seg *ctrl = sn_mlx5_qp_block(qp, number);
    const unsigned blocks = sn_mlx5_ctrl_blocks(ctrl);

    /* A WQE with another index or QP number is one from an earlier lap, or none at all. */
    return blocks > 0 && blocks <= posted && posted <= qp->attr.sq_depth &&
           be32toh(ctrl->qpn_ds) >> 8 == qp->qpn &&
           (uint16_t)(be32toh(ctrl->opmod_idx_opcode) >> 8) == number;
}

/* The WQE at block NUMBER. One that wraps around the end of the ring is put together in COPY. */
TW_INLINE struct sn_mlx5_wqe sn_mlx5_qp_fetch(const struct sn_mlx5_qp *qp, uint16_t number,
                                              struct sn_mlx5_wqe_copy *copy)
{
    const struct mlx5_wqe_ctrl_seg *ctrl = sn_mlx5_qp_block(qp, number);
    const unsigned blocks = sn_mlx5_ctrl_blocks(ctrl);

    if (tw_likely(!sn_mlx5_qp_wraps(qp, number, blocks)))
        return sn_mlx5_wqe_at(ctrl, sn_mlx5_ctrl_segments(ctrl));
    memcpy(copy->blocks[0], ctrl, MLX5_SEND_WQE_BB);
    for (unsigned i = 1; i < blocks; i++)
        memcpy(copy->blocks[i], sn_mlx5_qp_block(qp, number + i), MLX5_SEND_WQE_BB);
    return sn_mlx5_wqe_at(copy, sn_mlx5_ctrl_segments(ctrl));
}

TW_INLINE uint16_t sn_mlx5_rq_count_posted(const struct sn_mlx5_rq *rq)
{
    return be32toh(__atomic_load_n(rq->attr.record, __ATOMIC_ACQUIRE)) - rq->taken;
}

/* The buffer of a receive WQE's SEGMENT, which has so many bytes; NULL if its key refuses them. */
TW_INLINE uint8_t *sn_mlx5_rq_resolve(const struct sn_mlx5_rq *rq,
                                      const struct mlx5_wqe_data_seg *segment, uint32_t size)
{
    return sn_memory_resolve(rq->nic->port.memory, be32toh(segment->lkey), rq->attr.pd,
                             be64toh(segment->addr), size, IBV_ACCESS_LOCAL_WRITE);
}

TW_INLINE const struct tw_mlx5_srq_wqe *sn_mlx5_rq_wqe(const struct sn_mlx5_rq *rq, size_t index)
{
    return (const void *)(rq->attr.ring + (index << rq->log_stride));
}

/*
 * The scatter list of the next receive WQE, which must be posted. A fast PATH follows links. *HEAD
 * is the caller's copy of rq->head: each link depends on the last, so a batch keeps it in a
 * register.
 */
TW_INLINE const struct mlx5_wqe_data_seg *sn_mlx5_rq_take_at(struct sn_mlx5_rq *rq, size_t *head,
                                                             enum sn_mlx5_path path)
{
    const struct sn_mlx5_rq_attr *attr = &rq->attr;
    const bool is_general = path == SN_MLX5_GENERAL;
    const size_t mask = attr->depth - 1, index = is_general ? *head & mask : *head;
    const struct tw_mlx5_srq_wqe *wqe = sn_mlx5_rq_wqe(rq, index);

    rq->taken++;
    if (is_general && !attr->is_linked) {
        *head = ++rq->head;
        return (const void *)wqe;
    }
    *head =
        (is_general && attr->ignores_links ? *head + 1 : be16toh(wqe->next.next_wqe_index)) & mask;
    rq->head = *head;
    return &wqe->data;
}

TW_INLINE const struct mlx5_wqe_data_seg *sn_mlx5_rq_take(struct sn_mlx5_rq *rq)
{
    return sn_mlx5_rq_take_at(rq, &(size_t){rq->head}, SN_MLX5_GENERAL);
}
