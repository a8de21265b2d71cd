/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes mlx5 CQEs. */
#pragma once

#include "softnic/mlx5/model.h"

#define SN_MLX5_CQE_SOLICITED 0x02 /* in op_own */

/* A CQE is built in registers, and stored 16 bytes at a time. */
typedef __be64 sn_word_pair __attribute__((vector_size(16), aligned(1)));

/* What a CQE says. A field that does not apply is 0. */
struct sn_mlx5_cqe {
    enum sn_status status; /* other than SN_OK, it turns the opcode into that of an error */
    uint8_t opcode;
    uint8_t wqe_opcode; /* of a send WQE */
    uint8_t event;      /* enum tw_mlx5_tm_event */
    uint16_t slot;
    uint16_t wqe_counter;
    uint32_t byte_count;
    __be32 immediate;
    bool is_solicited;
    sn_word_pair header;      /* a message's tag-matching header, or a struct mlx5_tm_cqe */
    sn_word_pair source;      /* the 16 bytes that have slid and flags_rqpn */
    bool holds_message;       /* HEADER and SOURCE are the message, which goes to no buffer */
    const void *wide_message; /* a message for the first half of a 128-byte entry */
};

/* Writes one QP's CQEs to one CQ. */
struct sn_mlx5_writer {
    struct sn_mlx5_cq *cq;
    const struct sn_mlx5_qp *qp;
    bool has_reserved; /* see sn_mlx5_writer_reserve */
    unsigned written;  /* since then */
    struct mlx5_cqe64 *next;
};

/* Reads the record again, and moves room_until on, at most to the ring's end. False if full. */
bool sn_mlx5_cq_find_room(struct sn_mlx5_cq *cq);
struct mlx5_cqe64 *sn_mlx5_cq_overrun(struct sn_mlx5_cq *cq);
void sn_mlx5_cq_signal(struct sn_mlx5_cq *cq, bool solicited);
uint8_t sn_mlx5_syndrome(enum sn_status status);

/* How many entries can be written before the record has to be read again. 0 is an overrun. */
TW_INLINE uint32_t sn_mlx5_cq_room(const struct sn_mlx5_cq *cq)
{
    const uint32_t waiting =
        (cq->produced - be32toh(cq->attr.record[TW_MLX5_CQ_CONSUMED])) & TW_MLX5_COUNTER_MASK;

    if (tw_unlikely(cq->overrun))
        return 0;
    return waiting < cq->attr.depth ? cq->attr.depth - waiting : cq->attr.ignores_overrun;
}

/* It may be 0 or less though there is room: see sn_mlx5_cq_find_room. */
TW_INLINE int32_t sn_mlx5_cq_known_room(const struct sn_mlx5_cq *cq)
{
    return (int32_t)(cq->room_until - cq->produced);
}

TW_INLINE struct sn_mlx5_writer sn_mlx5_writer(struct sn_mlx5_cq *cq, const struct sn_mlx5_qp *qp)
{
    return (struct sn_mlx5_writer){.cq = cq, .qp = qp};
}

TW_INLINE void sn_mlx5_writer_locate(struct sn_mlx5_writer *writer, size_t entry_size)
{
    const struct sn_mlx5_cq *cq = writer->cq;
    const size_t index = cq->produced & (cq->attr.depth - 1);

    /* A 128-byte entry has its CQE in the second half. */
    writer->next = (struct mlx5_cqe64 *)(cq->attr.ring + (index + 1) * entry_size) - 1;
}

/*
 * For the fast path, on a CQ of 64-byte entries. Returns how many CQEs can be written with no check
 * for room, for the end of the ring or for events. sn_mlx5_writer_finish must follow them.
 */
TW_INLINE int32_t sn_mlx5_writer_reserve(struct sn_mlx5_writer *writer)
{
    const struct sn_mlx5_cq *cq = writer->cq;

    writer->has_reserved = true;
    return tw_likely(cq->arming == SN_MLX5_UNARMED) ? sn_mlx5_cq_known_room(cq) : 0;
}

TW_INLINE void sn_mlx5_writer_finish(const struct sn_mlx5_writer *writer)
{
    writer->cq->produced += writer->written;
}

TW_INLINE void sn_mlx5_cqe_encode(struct sn_mlx5_writer *writer, const struct sn_mlx5_cqe *says)
{
    struct mlx5_cqe64 *cqe = writer->next++;
    sn_word_pair *pairs = (sn_word_pair *)cqe;
    const uint64_t app = says->event ? TW_MLX5_APP_TAG_MATCHING << 8 | says->event : 0;
    uint32_t op_own = says->opcode << 4 | (says->is_solicited ? SN_MLX5_CQE_SOLICITED : 0);

    tw_prefetch_ring(cqe);
    pairs[0] = says->header;
    pairs[1] = says->source;
    /* srqn_uidx, imm_inval_pkey, app, app_op and byte_cnt */
    pairs[2] = (sn_word_pair){writer->qp->cqe_user_index | htobe64(be32toh(says->immediate)),
                              htobe64(app << 48 | says->byte_count)};
    cqe->app_info = htobe16(says->slot);
    cqe->timestamp = 0;
    if (tw_unlikely(says->status != SN_OK)) {
        ((struct mlx5_err_cqe *)cqe)->syndrome = sn_mlx5_syndrome(says->status);
        op_own = (says->opcode == MLX5_CQE_REQ ? MLX5_CQE_REQ_ERR : MLX5_CQE_RESP_ERR) << 4;
    } else if (says->holds_message) {
        op_own |= MLX5_INLINE_SCATTER_32;
    } else if (says->wide_message) {
        memcpy(cqe - 1, says->wide_message, says->byte_count);
        op_own |= MLX5_INLINE_SCATTER_64;
    }
    /* sop_drop_qpn, wqe_counter and op_own, whose owner bit hands the entry to software */
    __atomic_store_n(
        (__be64 *)&cqe->sop_drop_qpn,
        writer->qp->cqe_qpn | writer->cq->owner_bit |
            htobe64((uint64_t)says->wqe_opcode << 56 | (uint32_t)says->wqe_counter << 16 | op_own),
        __ATOMIC_RELEASE);
}

TW_INLINE void sn_mlx5_cqe_write(struct sn_mlx5_writer *writer, struct sn_mlx5_cqe says)
{
    struct sn_mlx5_cq *cq = writer->cq;

    if (!writer->has_reserved) {
        const bool has_room = tw_likely(sn_mlx5_cq_known_room(cq) > 0) || sn_mlx5_cq_find_room(cq);

        sn_mlx5_writer_locate(writer, cq->attr.entry_size);
        if (tw_unlikely(!has_room))
            writer->next = sn_mlx5_cq_overrun(cq);
        cq->produced++;
        cq->nic->port.worked = true;
    } else if (writer->written++ == 0) {
        sn_mlx5_writer_locate(writer, sizeof(struct mlx5_cqe64));
    }
    sn_mlx5_cqe_encode(writer, &says);
    if (!writer->has_reserved && tw_unlikely(cq->arming != SN_MLX5_UNARMED))
        sn_mlx5_cq_signal(cq, says.is_solicited || says.status != SN_OK);
}

/* What the CQE of every received message says. KIND and IMMEDIATE are those of its packet. */
TW_INLINE struct sn_mlx5_cqe sn_mlx5_cqe_of_message(uint8_t kind, __be32 immediate,
                                                    uint32_t source_node, uint16_t source_qp)
{
    return (struct sn_mlx5_cqe){
        .opcode = kind & SN_IMMEDIATE ? MLX5_CQE_RESP_SEND_IMM : MLX5_CQE_RESP_SEND,
        .immediate = kind & SN_IMMEDIATE ? immediate : 0,
        .is_solicited = kind & SN_SOLICITED,
        .source = {htobe64(sn_node_lid(source_node)),
                   htobe64((uint64_t)sn_node_qpn(source_node, source_qp) << 32)},
    };
}

/* Adds the event and the message's tag-matching HEADER to a CQE about an entry of the list. */
TW_INLINE void sn_mlx5_cqe_write_match(struct sn_mlx5_writer *writer, struct sn_mlx5_cqe cqe,
                                       const void *header, uint8_t event, enum sn_status status)
{
    if (event != TW_MLX5_TM_EXPECTED)
        cqe.header = *(const sn_word_pair *)header;
    if (event == TW_MLX5_TM_CONSUMED)
        cqe.opcode = MLX5_CQE_NO_PACKET;
    cqe.event = event;
    cqe.status = status;
    sn_mlx5_cqe_write(writer, cqe);
}
