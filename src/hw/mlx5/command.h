/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The mlx5 firmware commands that DC with tag matching needs. A mailbox is an array of big-endian
 * words, whose bits count from the top of the first. The positions are those of mlx5_ifc.h in Linux
 * and ib_mlx5_ifc.h in UCX; only the fields that Tagwire uses are here.
 */
#pragma once

#include <endian.h>
#include <linux/types.h>
#include <stdint.h>

enum tw_mlx5_command {
    TW_MLX5_QUERY_HCA_CAP = 0x100,
    TW_MLX5_CREATE_QP = 0x500,
    TW_MLX5_RST2INIT_QP = 0x502,
    TW_MLX5_INIT2RTR_QP = 0x503,
    TW_MLX5_RTR2RTS_QP = 0x504,
    TW_MLX5_2RST_QP = 0x50a,
    TW_MLX5_CREATE_DCT = 0x710,
    TW_MLX5_CREATE_XRQ = 0x717,
    TW_MLX5_SET_XRQ_DC_PARAMS_ENTRY = 0x726,
    TW_MLX5_QUERY_LAG = 0x842,
};

/* The events by which the firmware gives up on a receive queue. */
enum {
    TW_MLX5_EVENT_SRQ_ERROR = 0x12,
    TW_MLX5_EVENT_XRQ_ERROR = 0x18,
};

/* The sizes of mailboxes, in words. */
enum {
    TW_MLX5_SHORT_WORDS = 0x10 / 4, /* every answer but the capabilities, and their query */
    TW_MLX5_CAPS_WORDS = 0x1010 / 4,
    TW_MLX5_QP_WORDS = 0x110 / 4, /* creation and each transition */
    TW_MLX5_DCT_WORDS = 0xb0 / 4,
    TW_MLX5_XRQ_WORDS = 0x150 / 4,
    TW_MLX5_DC_PARAMS_WORDS = 0x30 / 4,
};

/* Where each structure starts in its mailbox, in bits. */
enum {
    TW_MLX5_AT_CAPS = 0x80,
    TW_MLX5_AT_QPC = 0xc0,
    TW_MLX5_AT_PATH = TW_MLX5_AT_QPC + 0xc0,
    TW_MLX5_AT_DCTC = 0x80,
    TW_MLX5_AT_XRQC = 0x80,
    TW_MLX5_AT_LIST = TW_MLX5_AT_XRQC + 0x100,
    TW_MLX5_AT_WQ = TW_MLX5_AT_XRQC + 0x400,
};

#define TW_MLX5_FIELD(bit, width) ((bit) << 8 | (width))

enum tw_mlx5_field {
    TW_MLX5_OPCODE = TW_MLX5_FIELD(0x00, 16),
    TW_MLX5_OP_MOD = TW_MLX5_FIELD(0x30, 16),
    TW_MLX5_STATUS = TW_MLX5_FIELD(0x00, 8),
    TW_MLX5_SYNDROME = TW_MLX5_FIELD(0x20, 32),
    TW_MLX5_NUMBER = TW_MLX5_FIELD(0x48, 24), /* of the object created, or to be changed */

    TW_MLX5_CAP_LOG_MAX_READS_DC = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x12a, 6),
    TW_MLX5_CAP_OUT_OF_ORDER_RW_DC = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x1c9, 1),
    TW_MLX5_CAP_COMPACT_AV = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x200, 1),
    TW_MLX5_CAP_DCT = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x21a, 1),
    TW_MLX5_CAP_ATOMIC = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x21e, 1),
    TW_MLX5_CAP_BF = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x260, 1),
    TW_MLX5_CAP_LOG_BF_REG_SIZE = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x26b, 5),
    TW_MLX5_CAP_LAG_DCT = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x276, 2),
    TW_MLX5_CAP_OUT_OF_ORDER_ALL_DC = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x333, 1),
    TW_MLX5_CAP_RELAXED_ORDER_ONLY = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x3a9, 1),
    TW_MLX5_CAP_TAG_MATCHING = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x5f0, 1),
    TW_MLX5_CAP_RNDV_OFFLOAD_DC = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x5f2, 1),
    TW_MLX5_CAP_LOG_LIST_SIZE = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x5f3, 5),

    TW_MLX5_LAG_STATE = TW_MLX5_FIELD(0x5d, 3),

    TW_MLX5_ATOMIC_HOST_ORDER = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x40, 2),
    TW_MLX5_ATOMIC_OPERATIONS = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0x90, 16),
    TW_MLX5_ATOMIC_SIZES_DC = TW_MLX5_FIELD(TW_MLX5_AT_CAPS + 0xd0, 16),

    TW_MLX5_QP_OPTIONS = TW_MLX5_FIELD(0x80, 32),
    TW_MLX5_QP_PM_STATE = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x13, 2),
    TW_MLX5_QP_PD = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x28, 24),
    TW_MLX5_QP_MTU = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x40, 3),
    TW_MLX5_QP_LOG_MSG_MAX = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x43, 5),
    TW_MLX5_QP_LOG_SQ_SIZE = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x51, 4),
    TW_MLX5_QP_TS_FORMAT = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x58, 2),
    TW_MLX5_QP_UAR_PAGE = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x68, 24),
    TW_MLX5_QP_REMOTE_QPN = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0xa8, 24),
    TW_MLX5_QP_LOG_ACK_REQ_FREQ = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x380, 4),
    TW_MLX5_QP_LOG_SRA_MAX = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x388, 3),
    TW_MLX5_QP_RETRY_COUNT = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x38d, 3),
    TW_MLX5_QP_RNR_RETRY = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x390, 3),
    TW_MLX5_QP_CQN_SND = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x3e8, 24),
    TW_MLX5_QP_ATOMIC_MODE = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x48c, 4),
    TW_MLX5_QP_RRE = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x490, 1),
    TW_MLX5_QP_RWE = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x491, 1),
    TW_MLX5_QP_RAE = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x492, 1),
    TW_MLX5_QP_MIN_RNR_NAK = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x4a3, 5),
    TW_MLX5_QP_CQN_RCV = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x4e8, 24),
    TW_MLX5_QP_DBR_ADDR = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x500, 64),
    TW_MLX5_QP_RQ_TYPE = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x565, 3),
    TW_MLX5_QP_XRQN = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x568, 24),
    TW_MLX5_QP_DBR_UMEM_ID = TW_MLX5_FIELD(TW_MLX5_AT_QPC + 0x720, 32),
    TW_MLX5_QP_WQ_UMEM_ID = TW_MLX5_FIELD(0x840, 32),

    TW_MLX5_PATH_PKEY_INDEX = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x10, 16),
    TW_MLX5_PATH_GRH = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x28, 1),
    TW_MLX5_PATH_RLID = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x30, 16),
    TW_MLX5_PATH_ACK_TIMEOUT = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x40, 5),
    TW_MLX5_PATH_SRC_ADDR_INDEX = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x48, 8),
    TW_MLX5_PATH_RGID = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x80, 128),
    TW_MLX5_PATH_DSCP = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x10a, 6),
    TW_MLX5_PATH_UDP_SPORT = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x110, 16),
    TW_MLX5_PATH_ETH_PRIO = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x121, 3),
    TW_MLX5_PATH_SL = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x124, 4),
    TW_MLX5_PATH_PORT = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x128, 8),
    TW_MLX5_PATH_RMAC = TW_MLX5_FIELD(TW_MLX5_AT_PATH + 0x130, 48),

    TW_MLX5_DCT_OFFLOAD_TYPE = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x18, 4),
    TW_MLX5_DCT_CQN = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x48, 24),
    TW_MLX5_DCT_ATOMIC_MODE = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x68, 4),
    TW_MLX5_DCT_RRE = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x6c, 1),
    TW_MLX5_DCT_RWE = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x6d, 1),
    TW_MLX5_DCT_RAE = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x6e, 1),
    TW_MLX5_DCT_MIN_RNR_NAK = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x93, 5),
    TW_MLX5_DCT_XRQN = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0xa8, 24),
    TW_MLX5_DCT_PD = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0xc8, 24),
    TW_MLX5_DCT_TCLASS = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0xe0, 8),
    TW_MLX5_DCT_ACCESS_KEY = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x100, 64),
    TW_MLX5_DCT_MTU = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x145, 3),
    TW_MLX5_DCT_PORT = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x148, 8),
    TW_MLX5_DCT_PKEY_INDEX = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x150, 16),
    TW_MLX5_DCT_MY_ADDR_INDEX = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x168, 8),
    TW_MLX5_DCT_HOP_LIMIT = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x178, 8),
    TW_MLX5_DCT_DSCP = TW_MLX5_FIELD(TW_MLX5_AT_DCTC + 0x1ba, 6),

    TW_MLX5_XRQ_TOPOLOGY = TW_MLX5_FIELD(TW_MLX5_AT_XRQC + 0x14, 4),
    TW_MLX5_XRQ_OFFLOAD = TW_MLX5_FIELD(TW_MLX5_AT_XRQC + 0x1c, 4),
    TW_MLX5_XRQ_CQN = TW_MLX5_FIELD(TW_MLX5_AT_XRQC + 0x48, 24),
    TW_MLX5_XRQ_DC = TW_MLX5_FIELD(TW_MLX5_AT_XRQC + 0x7f, 1),
    TW_MLX5_XRQ_LOG_LIST_SIZE = TW_MLX5_FIELD(TW_MLX5_AT_LIST + 0x00, 4),
    TW_MLX5_WQ_PD = TW_MLX5_FIELD(TW_MLX5_AT_WQ + 0x48, 24),
    TW_MLX5_WQ_DBR_ADDR = TW_MLX5_FIELD(TW_MLX5_AT_WQ + 0x80, 64),
    TW_MLX5_WQ_LOG_STRIDE = TW_MLX5_FIELD(TW_MLX5_AT_WQ + 0x10c, 4),
    TW_MLX5_WQ_LOG_SIZE = TW_MLX5_FIELD(TW_MLX5_AT_WQ + 0x11b, 5),
    TW_MLX5_WQ_DBR_UMEM_ID = TW_MLX5_FIELD(TW_MLX5_AT_WQ + 0x140, 32),
    TW_MLX5_WQ_UMEM_ID = TW_MLX5_FIELD(TW_MLX5_AT_WQ + 0x160, 32),

    /* What the NIC's own initiators use for the READ and the FIN of a rendezvous. */
    TW_MLX5_DC_ACK_TIMEOUT = TW_MLX5_FIELD(0x83, 5),
    TW_MLX5_DC_MTU = TW_MLX5_FIELD(0x8d, 3),
    TW_MLX5_DC_PKEY_INDEX = TW_MLX5_FIELD(0x90, 16),
    TW_MLX5_DC_CNAK_REVERSE_SL = TW_MLX5_FIELD(0xac, 4),
    TW_MLX5_DC_REVERSE_SL = TW_MLX5_FIELD(0xb4, 4),
    TW_MLX5_DC_SL = TW_MLX5_FIELD(0xbc, 4),
    TW_MLX5_DC_ACCESS_KEY = TW_MLX5_FIELD(0xc0, 64),
};

/* Values of those fields. A zero means an RC QP and a linked-list WQ. */
enum {
    TW_MLX5_OP_MOD_GENERAL_CAPS = 0 << 1 | 1, /* the 1 asks for those in force */
    TW_MLX5_OP_MOD_ATOMIC_CAPS = 3 << 1 | 1,
    TW_MLX5_PM_STATE_MIGRATED = 3,
    TW_MLX5_TS_FORMAT_DEFAULT = 1, /* 0 asks for free-running time stamps, which some NICs lack */
    TW_MLX5_OPTION_RRE = 1 << 1,   /* the move sets the fields for reads, atomics or writes */
    TW_MLX5_OPTION_RAE = 1 << 2,
    TW_MLX5_OPTION_RWE = 1 << 3,
    TW_MLX5_LOG_ACK_EVERY_256_PACKETS = 8,
    TW_MLX5_RQ_TYPE_SHARED = 1,
    TW_MLX5_TOPOLOGY_TAG_MATCHING = 1,
    TW_MLX5_OFFLOAD_RNDV = 1,
    TW_MLX5_ATOMICS_ALL = 0xf, /* compare-and-swap and fetch-and-add, plain and masked */
    TW_MLX5_ATOMIC_MODE_UP_TO_8_BYTES = 3,
    TW_MLX5_LOG_MAX_MESSAGE = 30,
};

/* Adds bits to the field, which lies within one word, or is two whole ones. */
static inline void tw_mlx5_field_set(__be32 *mailbox, enum tw_mlx5_field field, uint64_t value)
{
    const unsigned bit = field >> 8;
    const unsigned width = field & 0xff;

    if (width == 64) {
        mailbox[bit / 32] = htobe32(value >> 32);
        mailbox[bit / 32 + 1] = htobe32(value);
    } else {
        mailbox[bit / 32] |=
            htobe32((value & (UINT32_MAX >> (32 - width))) << (32 - bit % 32 - width));
    }
}

/* The field lies within one word. */
static inline uint32_t tw_mlx5_field_get(const __be32 *mailbox, enum tw_mlx5_field field)
{
    const unsigned bit = field >> 8;

    return be32toh(mailbox[bit / 32]) << bit % 32 >> (32 - (field & 0xff));
}

/* For the fields that are strings of bytes. */
static inline void *tw_mlx5_field_bytes(__be32 *mailbox, enum tw_mlx5_field field)
{
    return (uint8_t *)mailbox + (field >> 8) / 8;
}
