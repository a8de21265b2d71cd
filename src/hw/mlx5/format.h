/* SPDX-License-Identifier: BSD-3-Clause */
/* The mlx5 formats that rdma-core's installed headers leave out. */
#pragma once

#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <infiniband/tm_types.h>
#include <stdbool.h>

/* WQEs are measured in segments of 16 bytes; the count is a 6-bit field. */
#define TW_MLX5_SEGMENT      16
#define TW_MLX5_MAX_SEGMENTS 63

#define TW_MLX5_MAX_MESSAGE (1u << 30)

/* The opcode modifier of a masked atomic: this bit, and the operand's log2 size less 2. */
#define TW_MLX5_EXTENDED_ATOMIC 0x08

/*
 * In a control segment's flags, the fence mode is a value of three bits.
 * MLX5_WQE_CTRL_FENCE is one.
 */
#define TW_MLX5_FENCE_MODE_MASK (7 << 5)
#define TW_MLX5_STRONG_ORDER    (3 << 5) /* also holds where data may be placed out of order */

#define TW_MLX5_QPN_MASK     0xffffffu
#define TW_MLX5_COUNTER_MASK 0xffffffu /* of a CQ's consumer counter */

/* Without MLX5_EXTENDED_UD_AV an address vector ends after the LID. */
#define TW_MLX5_AV_COMPACT 16

/*
 * The top bit of fl_mlid, in the word from dqp_dct to rlid: the message is for this port, and is
 * not to leave the NIC.
 */
#define TW_MLX5_AV_FORCE_LOOPBACK (1 << 23)

/* Above the target's number in dqp_dct: the service level on which the target answers. */
#define TW_MLX5_AV_REVERSE_SL_SHIFT 24

/* The words of a CQ's doorbell record. */
enum {
    TW_MLX5_CQ_CONSUMED = 0,
    TW_MLX5_CQ_ARM = 1,
};

/* mlx5_wqe_tm_seg.opcode */
enum tw_mlx5_list_op {
    TW_MLX5_LIST_NOP = 0x00,
    TW_MLX5_LIST_APPEND = 0x10,
    TW_MLX5_LIST_REMOVE = 0x20,
};

/* mlx5_wqe_tm_seg.flags */
enum {
    TW_MLX5_LIST_COUNT_VALID = 0x40,
    TW_MLX5_LIST_WANT_CQE = 0x80,
};

/* A list WQE is one basic block. Only an APPEND counts the data segment in its size. */
struct tw_mlx5_list_wqe {
    struct mlx5_wqe_ctrl_seg ctrl;
    struct mlx5_wqe_tm_seg tm;
    struct mlx5_wqe_data_seg data;
};
_Static_assert(sizeof(struct tw_mlx5_list_wqe) == MLX5_SEND_WQE_BB, "list WQE size");

/* mlx5_cqe64.app */
#define TW_MLX5_APP_TAG_MATCHING 1

/* mlx5_cqe64.app_op */
enum tw_mlx5_tm_event {
    TW_MLX5_TM_CONSUMED = 0x1,   /* matched; the data is still to come */
    TW_MLX5_TM_EXPECTED = 0x2,   /* that data has landed */
    TW_MLX5_TM_UNEXPECTED = 0x3, /* in an SRQ buffer, and counted */
    TW_MLX5_TM_NO_TAG = 0x4,     /* in an SRQ buffer, not counted */
    TW_MLX5_TM_APPEND = 0x5,
    TW_MLX5_TM_REMOVE = 0x6,
    TW_MLX5_TM_NOOP = 0x7,
    TW_MLX5_TM_CONSUMED_SW_RNDV = 0x9,     /* matched a rendezvous that software must finish */
    TW_MLX5_TM_CONSUMED_MSG = 0xa,         /* matched and landed */
    TW_MLX5_TM_CONSUMED_MSG_SW_RNDV = 0xb, /* the same, and its headers have landed */
    TW_MLX5_TM_COMPLETION_CANCELED = 0xc,  /* the headers of a CONSUMED_SW_RNDV have landed */
};

/*
 * A rendezvous request starts with a tag-matching header (TMH) and a rendezvous header (RVH), both
 * in tm_types.h. On DC this return address follows: it names the sender's target, which the
 * receiver reads the data from and then tells with a FIN message.
 */
struct tw_mlx5_ravh {
    __be32 sl_dct;
    __be32 reserved;
    __be64 dc_access_key;
};
_Static_assert(sizeof(struct tw_mlx5_ravh) == 16, "RAVH size");

/* The NIC takes over only rendezvous requests this short, all headers included. */
#define TW_MLX5_MAX_RNDV_REQUEST 64

/* An SRQ WQE with one scatter entry. */
struct tw_mlx5_srq_wqe {
    struct mlx5_wqe_srq_next_seg next;
    struct mlx5_wqe_data_seg data;
};
_Static_assert(sizeof(struct tw_mlx5_srq_wqe) == 32, "SRQ WQE size");

static inline unsigned tw_mlx5_blocks(size_t bytes)
{
    return (bytes + MLX5_SEND_WQE_BB - 1) / MLX5_SEND_WQE_BB;
}

static inline unsigned tw_mlx5_blocks_of_segments(unsigned segments)
{
    const unsigned per_block = MLX5_SEND_WQE_BB / TW_MLX5_SEGMENT;

    return (segments + per_block - 1) / per_block;
}

/* How many blocks lie between block NUMBER and the end of a ring of DEPTH. */
static inline unsigned tw_mlx5_blocks_after(uint16_t number, uint32_t depth)
{
    return ~number & (depth - 1);
}

/* A control segment's opmod_idx_opcode and qpn_ds. OPCODE's top byte is the modifier. */
static inline __be64 tw_mlx5_ctrl_word(uint32_t opcode, uint16_t index, uint32_t qpn,
                                       unsigned segments)
{
    return htobe64((uint64_t)(opcode | (uint32_t)index << 8) << 32 | qpn << 8 | segments);
}

static inline bool tw_mlx5_av_is_extended(const struct mlx5_wqe_av *av)
{
    return av->dqp_dct & htobe32(MLX5_EXTENDED_UD_AV);
}

static inline uint32_t tw_mlx5_cqe_qpn(const struct mlx5_cqe64 *cqe)
{
    return be32toh(cqe->sop_drop_qpn) & TW_MLX5_QPN_MASK;
}

static inline unsigned tw_mlx5_cqe_opcode(const struct mlx5_cqe64 *cqe)
{
    return cqe->op_own >> 4;
}

static inline uint8_t tw_mlx5_cqe_syndrome(const struct mlx5_cqe64 *cqe)
{
    return ((const struct mlx5_err_cqe *)cqe)->syndrome;
}

static inline uint8_t tw_mlx5_cqe_vendor_syndrome(const struct mlx5_cqe64 *cqe)
{
    return ((const struct mlx5_err_cqe *)cqe)->vendor_err_synd;
}

/* Whether an error CQE only says that a sender broke off a message, and so wasted a receive WQE. */
static inline bool tw_mlx5_cqe_is_aborted(const struct mlx5_cqe64 *cqe)
{
    const uint8_t by_paging = 0x93, by_sequence_error = 0x99;
    const uint8_t cause = tw_mlx5_cqe_vendor_syndrome(cqe);

    return tw_mlx5_cqe_syndrome(cqe) == MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR &&
           (cause == by_paging || cause == by_sequence_error);
}

/* Whether a CQE stands for a receive WQE, rather than a list entry or a send WQE. */
static inline bool tw_mlx5_cqe_took_wqe(const struct mlx5_cqe64 *cqe)
{
    if (cqe->app == TW_MLX5_APP_TAG_MATCHING)
        return cqe->app_op == TW_MLX5_TM_UNEXPECTED || cqe->app_op == TW_MLX5_TM_NO_TAG;
    return tw_mlx5_cqe_opcode(cqe) != MLX5_CQE_REQ && tw_mlx5_cqe_opcode(cqe) != MLX5_CQE_REQ_ERR;
}
