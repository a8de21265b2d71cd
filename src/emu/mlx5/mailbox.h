/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The fields of the firmware's command mailboxes that the emulator reads and writes. A mailbox is
 * a string of big-endian bits. Kept apart from the transport's own description, which it checks.
 */
#pragma once

#include <stdint.h>

struct tw_emu_field {
    unsigned offset;
    unsigned width;
};

#define MB_FIELD(offset, width) ((struct tw_emu_field){offset, width})

enum {
    MB_QUERY_HCA_CAP = 0x100,
    MB_CREATE_MKEY = 0x200,
    MB_CREATE_CQ = 0x400,
    MB_CREATE_QP = 0x500,
    MB_RST2INIT_QP = 0x502,
    MB_INIT2RTR_QP = 0x503,
    MB_RTR2RTS_QP = 0x504,
    MB_RTS2RTS_QP = 0x505,
    MB_2ERR_QP = 0x507,
    MB_2RST_QP = 0x50a,
    MB_QUERY_QP = 0x50b,
    MB_INIT2INIT_QP = 0x50e,
    MB_CREATE_DCT = 0x710,
    MB_DRAIN_DCT = 0x712,
    MB_CREATE_XRQ = 0x717,
    MB_SET_XRQ_DC_PARAMS_ENTRY = 0x726,
    MB_QUERY_LAG = 0x842,
    MB_CREATE_RMP = 0x90c,
};

#define MB_OPCODE      MB_FIELD(0x00, 16)
#define MB_OP_MOD      MB_FIELD(0x30, 16)
#define MB_STATUS      MB_FIELD(0x00, 8)
#define MB_SYNDROME    MB_FIELD(0x20, 32)
#define MB_NUMBER      MB_FIELD(0x48, 24) /* of the object, in requests and responses */
#define MB_HEADER_SIZE 16

enum {
    MB_STATUS_BAD_PARAMETER = 0x03,
    MB_STATUS_BAD_RESOURCE = 0x05,
    MB_STATUS_EXCEEDS_LIMIT = 0x08,
    MB_STATUS_BAD_STATE = 0x10,
    MB_STATUS_BAD_INPUT_LENGTH = 0x50,
    MB_STATUS_BAD_OUTPUT_LENGTH = 0x51,
};

/* QUERY_HCA_CAP's op_mod is one of these pages, above a bit for current or maximum values. */
enum {
    MB_PAGE_GENERAL = 0,
    MB_PAGE_ATOMIC = 3,
    MB_PAGE_LAST = 0x25
};
#define MB_CAP(offset, width)     MB_FIELD(0x80 + (offset), width)
#define MB_CAP_SIZE               (MB_HEADER_SIZE + 0x100)
#define MB_CAP_LOG_MAX_SRQ_SZ     MB_CAP(0x80, 8)
#define MB_CAP_LOG_MAX_QP_SZ      MB_CAP(0x88, 8)
#define MB_CAP_LOG_MAX_QP         MB_CAP(0x9b, 5)
#define MB_CAP_LOG_MAX_CQ_SZ      MB_CAP(0xc8, 8)
#define MB_CAP_LOG_MAX_RA_REQ_DC  MB_CAP(0x12a, 6)
#define MB_CAP_LOG_MAX_RA_RES_DC  MB_CAP(0x13a, 6)
#define MB_CAP_LOG_MAX_RA_REQ_QP  MB_CAP(0x14a, 6)
#define MB_CAP_LOG_MAX_RA_RES_QP  MB_CAP(0x15a, 6)
#define MB_CAP_PORT_TYPE          MB_CAP(0x1b6, 2)
#define MB_CAP_NUM_PORTS          MB_CAP(0x1b8, 8)
#define MB_CAP_LOG_MAX_MSG        MB_CAP(0x1c3, 5)
#define MB_CAP_CQE_VERSION        MB_CAP(0x1fc, 4)
#define MB_CAP_COMPACT_AV         MB_CAP(0x200, 1)
#define MB_CAP_NO_UMR_ATOMICS     MB_CAP(0x208, 1)
#define MB_CAP_DCT                MB_CAP(0x21a, 1)
#define MB_CAP_ROCE               MB_CAP(0x21d, 1)
#define MB_CAP_ATOMIC             MB_CAP(0x21e, 1)
#define MB_CAP_UD                 MB_CAP(0x23d, 1)
#define MB_CAP_RC                 MB_CAP(0x23f, 1)
#define MB_CAP_BLUEFLAME          MB_CAP(0x260, 1)
#define MB_CAP_LOG_BF_REG_SIZE    MB_CAP(0x26b, 5)
#define MB_CAP_LOG_MAX_RMP        MB_CAP(0x383, 5)
#define MB_CAP_OUT_OF_ORDER_RW_DC MB_CAP(0x1c9, 1)
#define MB_CAP_RELAXED_ORDER_ONLY MB_CAP(0x3a9, 1)
#define MB_CAP_TAG_MATCHING       MB_CAP(0x5f0, 1)
#define MB_CAP_RNDV_OFFLOAD_RC    MB_CAP(0x5f1, 1)
#define MB_CAP_RNDV_OFFLOAD_DC    MB_CAP(0x5f2, 1)
#define MB_CAP_LOG_TAG_LIST_SZ    MB_CAP(0x5f3, 5)
#define MB_CAP_LOG_MAX_XRQ        MB_CAP(0x5fb, 5)

#define MB_ATOMIC_HOST_ORDER MB_CAP(0x40, 2)
#define MB_ATOMIC_OPERATIONS MB_CAP(0x90, 16)
#define MB_ATOMIC_SIZES_QP   MB_CAP(0xb0, 16)
#define MB_ATOMIC_SIZES_DC   MB_CAP(0xd0, 16)

#define MB_LAG_STATE MB_FIELD(0x5d, 3)

#define MB_CREATE_CQ_SIZE     0x110
#define MB_CQC(offset, width) MB_FIELD(0x80 + (offset), width)
#define MB_CQC_ENTRY_SIZE     MB_CQC(0x08, 3)
#define MB_CQC_COLLAPSED      MB_CQC(0x0b, 1)
#define MB_CQC_IGNORE_OVERRUN MB_CQC(0x0e, 1)
#define MB_CQC_COMPRESSED     MB_CQC(0x11, 1)
#define MB_CQC_RECORD_UMEM    MB_CQC(0x20, 32)
#define MB_CQC_LOG_SIZE       MB_CQC(0x63, 5)
#define MB_CQC_UAR            MB_CQC(0x68, 24)
#define MB_CQC_EQN            MB_CQC(0xb8, 8)
#define MB_CQC_RECORD_OFFSET  MB_CQC(0x1c0, 64)
#define MB_CQ_RING_OFFSET     MB_FIELD(0x280, 64)
#define MB_CQ_RING_UMEM       MB_FIELD(0x2c0, 32)

/* The QP context lies at the same place in every command that has one. */
#define MB_QP_SIZE            0x110
#define MB_QP_OPTIONS         MB_FIELD(0x80, 32)
#define MB_QPC(offset, width) MB_FIELD(0xc0 + (offset), width)
#define MB_QPC_STATE          MB_QPC(0x00, 4)
#define MB_QPC_SERVICE        MB_QPC(0x08, 8)
#define MB_QPC_OFFLOAD        MB_QPC(0x18, 4)
#define MB_QPC_PD             MB_QPC(0x28, 24)
#define MB_QPC_MTU            MB_QPC(0x40, 3)
#define MB_QPC_LOG_MSG_MAX    MB_QPC(0x43, 5)
#define MB_QPC_LOG_RQ_SIZE    MB_QPC(0x49, 4)
#define MB_QPC_LOG_RQ_STRIDE  MB_QPC(0x4d, 3)
#define MB_QPC_NO_SQ          MB_QPC(0x50, 1)
#define MB_QPC_LOG_SQ_SIZE    MB_QPC(0x51, 4)
#define MB_QPC_TS_FORMAT      MB_QPC(0x58, 2)
#define MB_QPC_UAR            MB_QPC(0x68, 24)
#define MB_QPC_USER_INDEX     MB_QPC(0x88, 24)
#define MB_QPC_REMOTE_QPN     MB_QPC(0xa8, 24)
#define MB_QPC_PKEY_INDEX     MB_QPC(0xd0, 16)
#define MB_QPC_GRH            MB_QPC(0xe8, 1)
#define MB_QPC_REMOTE_LID     MB_QPC(0xf0, 16)
#define MB_QPC_REMOTE_GID     MB_QPC(0x140, 128)
#define MB_QPC_PORT           MB_QPC(0x1e8, 8)
#define MB_QPC_LOG_MAX_READS  MB_QPC(0x388, 3)
#define MB_QPC_SEND_CQ        MB_QPC(0x3e8, 24)
#define MB_QPC_ATOMIC_MODE    MB_QPC(0x48c, 4)
#define MB_QPC_ACCESS         MB_QPC(0x490, 3)
#define MB_QPC_RECV_CQ        MB_QPC(0x4e8, 24)
#define MB_QPC_RECORD_OFFSET  MB_QPC(0x500, 64)
#define MB_QPC_RQ_TYPE        MB_QPC(0x565, 3)
#define MB_QPC_SRQ            MB_QPC(0x568, 24)
#define MB_QPC_SCATTER_RECV   MB_QPC(0x638, 8)
#define MB_QPC_RECORD_UMEM    MB_QPC(0x720, 32)
#define MB_QP_RING_OFFSET     MB_FIELD(0x800, 64)
#define MB_QP_RING_UMEM       MB_FIELD(0x840, 32)

enum {
    MB_SERVICE_RC = 0,
    MB_SERVICE_UD = 2,
    MB_SERVICE_DCI = 5
};
enum {
    MB_RQ_OWN = 0,
    MB_RQ_SHARED = 1,
    MB_RQ_NONE = 3
};
enum {
    MB_ACCESS_ATOMIC = 1,
    MB_ACCESS_WRITE = 2,
    MB_ACCESS_READ = 4
};
enum {
    MB_OPTION_READ = 2,
    MB_OPTION_ATOMIC = 4,
    MB_OPTION_WRITE = 8
};

#define MB_CREATE_DCT_SIZE     0x80
#define MB_DCTC(offset, width) MB_FIELD(0x80 + (offset), width)
#define MB_DCTC_OFFLOAD        MB_DCTC(0x18, 4)
#define MB_DCTC_USER_INDEX     MB_DCTC(0x28, 24)
#define MB_DCTC_CQ             MB_DCTC(0x48, 24)
#define MB_DCTC_ACCESS         MB_DCTC(0x6c, 3)
#define MB_DCTC_SCATTER        MB_DCTC(0x88, 8)
#define MB_DCTC_SRQ            MB_DCTC(0xa8, 24)
#define MB_DCTC_PD             MB_DCTC(0xc8, 24)
#define MB_DCTC_KEY            MB_DCTC(0x100, 64)
#define MB_DCTC_MTU            MB_DCTC(0x145, 3)
#define MB_DCTC_PORT           MB_DCTC(0x148, 8)
#define MB_DCTC_PKEY_INDEX     MB_DCTC(0x150, 16)

#define MB_CREATE_XRQ_SIZE     0x150
#define MB_XRQC(offset, width) MB_FIELD(0x80 + (offset), width)
#define MB_XRQC_TOPOLOGY       MB_XRQC(0x14, 4)
#define MB_XRQC_OFFLOAD        MB_XRQC(0x1c, 4)
#define MB_XRQC_CQ             MB_XRQC(0x48, 24)
#define MB_XRQC_DC             MB_XRQC(0x7f, 1)
#define MB_XRQC_LOG_LIST_SIZE  MB_XRQC(0x100, 4)
#define MB_XRQ_WQ_BYTE         0x90

enum {
    MB_TOPOLOGY_TAG_MATCHING = 1
};

#define MB_DC_PARAMS_SIZE       0x30
#define MB_DC_PARAMS_PKEY_INDEX MB_FIELD(0x90, 16)
#define MB_DC_PARAMS_KEY        MB_FIELD(0xc0, 64)
#define MB_DC_PARAMS_MTU        MB_FIELD(0x8d, 3)

#define MB_CREATE_RMP_SIZE 0x110
#define MB_RMPC_STATE      MB_FIELD(0x108, 4)
#define MB_RMP_WQ_BYTE     0x50

enum {
    MB_RMP_READY = 1
};

/* From the start of the work queue's context in an XRQ or an RMP. */
#define MB_WQ_TYPE          MB_FIELD(0x00, 4)
#define MB_WQ_PD            MB_FIELD(0x48, 24)
#define MB_WQ_RECORD_OFFSET MB_FIELD(0x80, 64)
#define MB_WQ_LOG_STRIDE    MB_FIELD(0x10c, 4)
#define MB_WQ_LOG_SIZE      MB_FIELD(0x11b, 5)
#define MB_WQ_RECORD_UMEM   MB_FIELD(0x140, 32)
#define MB_WQ_RING_UMEM     MB_FIELD(0x160, 32)
#define MB_WQ_RING_OFFSET   MB_FIELD(0x180, 64)

enum {
    MB_WQ_LINKED_LIST = 0,
    MB_WQ_CYCLIC = 1
};

enum {
    MB_EVENT_COMPLETION = 0x00,
    MB_EVENT_CQ_ERROR = 0x04,
    MB_EVENT_SRQ_ERROR = 0x12,
    MB_EVENT_LAST_WQE = 0x13,
    MB_EVENT_DCT_DRAINED = 0x1c
};

static inline uint64_t tw_emu_field_get(const uint8_t *mailbox, struct tw_emu_field field)
{
    uint64_t value = 0;

    for (unsigned bit = field.offset; bit < field.offset + field.width; bit++)
        value = value << 1 | (mailbox[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

/* The field must be 0 so far. */
static inline void tw_emu_field_set(uint8_t *mailbox, struct tw_emu_field field, uint64_t value)
{
    for (unsigned bit = field.offset + field.width; bit-- > field.offset; value >>= 1)
        mailbox[bit / 8] |= (value & 1) << (7 - bit % 8);
}
