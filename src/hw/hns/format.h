/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The WQEs, CQEs and doorbells of HiSilicon's hip08, and the layout of a QP's buffer.
 *
 * No installed header has them. They follow libhns (rdma-core 44 and 65) and the kernel's
 * hns_roce_qp.c; test/hns compares them with what libhns writes.
 */
#pragma once

#include "base/compiler.h"

#include <endian.h>
#include <linux/types.h>

#define TW_HNS_HIP08 0x100 /* ibv_device_attr.hw_ver */

#define TW_HNS_PAGE      4096
#define TW_HNS_MIN_DEPTH 64 /* of any queue */
#define TW_HNS_MAX_DEPTH 32768
#define TW_HNS_MAX_CQES  (1 << 22)
#define TW_HNS_MAX_SGES  64

#define TW_HNS_QPN_MASK 0xffffff

struct tw_hns_segment {
    __le32 length;
    __le32 lkey;
    __le64 address;
};
_Static_assert(sizeof(struct tw_hns_segment) == 16, "data segment size");

/* The length in the segment that ends a receive WQE's list. hip08 needs one in every WQE. */
#define TW_HNS_LIST_END UINT32_C(0x80000000)

enum tw_hns_opcode {
    TW_HNS_SEND = 0,
    TW_HNS_SEND_IMMEDIATE = 2,
    TW_HNS_WRITE = 3,
    TW_HNS_WRITE_IMMEDIATE = 4,
    TW_HNS_READ = 5,
    TW_HNS_COMPARE_SWAP = 6,
    TW_HNS_FETCH_ADD = 7,
    TW_HNS_OPCODE_MASK = 0x1f,
};

/* Above the opcode in tw_hns_wqe.control. */
enum {
    TW_HNS_WQE_OWNER = 1 << 7, /* set on even laps of the ring */
    TW_HNS_WQE_SIGNALED = 1 << 8,
    TW_HNS_WQE_ORDERED = 1 << 10, /* starts once all earlier WQEs have finished */
    TW_HNS_WQE_SOLICITED = 1 << 11,
    TW_HNS_WQE_INLINE = 1 << 12,
};

#define TW_HNS_WQE_SEGMENTS 2
#define TW_HNS_WQE_BYTES    32

/* In tw_hns_wqe.first_extended: the inline data is in the extended segments, as only hip09 can. */
#define TW_HNS_EXTENDED_INLINE (UINT32_C(1) << 31)

struct tw_hns_wqe {
    __le32 control;
    __le32 length;
    __le32 immediate; /* the value, not the bytes of the wire */
    uint8_t xrc_srqn[3];
    uint8_t segment_count;
    __le32 first_extended; /* where segments after the second lie, in a ring of their own */
    __le32 rkey;
    __le64 address;
    union {
        struct tw_hns_segment segments[TW_HNS_WQE_SEGMENTS];
        uint8_t bytes[TW_HNS_WQE_BYTES];
        struct {
            struct tw_hns_segment result;
            __le64 operand; /* to add, or to swap in */
            __le64 compare;
        } atomic;
    };
};
_Static_assert(sizeof(struct tw_hns_wqe) == 64, "send WQE size");

enum tw_hns_receive_opcode {
    TW_HNS_RECEIVED_WRITE_IMMEDIATE = 0,
    TW_HNS_RECEIVED_SEND = 1,
    TW_HNS_RECEIVED_SEND_IMMEDIATE = 2,
};

/* Above the opcode in tw_hns_cqe.flags. */
enum {
    TW_HNS_CQE_RQ_INLINE = 1 << 5, /* the payload is in the receive WQE, in place of its list */
    TW_HNS_CQE_RECEIVE = 1 << 6,
    TW_HNS_CQE_OWNER = 1 << 7, /* set on even laps of the ring */
};

enum tw_hns_status {
    TW_HNS_SUCCESS = 0x00,
    TW_HNS_LOCAL_LENGTH = 0x01,
    TW_HNS_LOCAL_OPERATION = 0x02,
    TW_HNS_LOCAL_PROTECTION = 0x04,
    TW_HNS_FLUSHED = 0x05,
    TW_HNS_REMOTE_INVALID = 0x12,
    TW_HNS_REMOTE_ACCESS = 0x13,
    TW_HNS_REMOTE_OPERATION = 0x14,
    TW_HNS_RETRIES_EXCEEDED = 0x15,
};

struct tw_hns_cqe {
    uint8_t flags;
    uint8_t status;
    __le16 wqe_index;
    __le32 immediate;
    __le32 xrc_srqn;
    __le32 qpn; /* below a sub-status in the top byte */
    __le32 length;
    uint8_t datagram_source[12];
};
_Static_assert(sizeof(struct tw_hns_cqe) == 32, "CQE size");

/* A doorbell record holds a running count in the host's byte order, cut to these bits. */
#define TW_HNS_WQ_COUNT_MASK 0xffff
#define TW_HNS_CQ_COUNT_MASK 0xffffff

/* All doorbells are 64-bit writes to this offset in the first page of the device file. */
#define TW_HNS_DOORBELL_OFFSET 0x230

enum tw_hns_doorbell_command {
    TW_HNS_DOORBELL_SEND = 0,
    TW_HNS_DOORBELL_ARM = 4,
};

/* Above the count in a doorbell's parameter. */
#define TW_HNS_DOORBELL_SL_SHIFT       16
#define TW_HNS_DOORBELL_SOLICITED      (1 << 24)
#define TW_HNS_DOORBELL_SEQUENCE_SHIFT 25 /* two bits: the CQ's events so far, plus one */

static inline __le64 tw_hns_doorbell(enum tw_hns_doorbell_command command, uint32_t queue,
                                     uint32_t parameter)
{
    return htole64((uint64_t)parameter << 32 | (uint32_t)command << 24 | queue);
}

static inline enum tw_hns_doorbell_command tw_hns_doorbell_command(__le64 doorbell)
{
    return le64toh(doorbell) >> 24 & 0xf;
}

static inline uint32_t tw_hns_doorbell_queue(__le64 doorbell)
{
    return le64toh(doorbell) & TW_HNS_QPN_MASK;
}

static inline uint32_t tw_hns_doorbell_parameter(__le64 doorbell)
{
    return le64toh(doorbell) >> 32;
}

/* A QP's sizes as the kernel is told them. All but send_sges are powers of two. */
struct tw_hns_shape {
    uint32_t sq_depth;
    uint32_t send_sges;
    uint32_t rq_depth;
    uint32_t rq_segments; /* in each WQE, counting the one that ends the list */
};

/* The buffer holds the send WQEs, the extended segments and the receive WQEs, each from a page. */
static inline uint32_t tw_hns_extended_count(const struct tw_hns_shape *shape)
{
    if (shape->send_sges <= TW_HNS_WQE_SEGMENTS)
        return 0;
    return tw_max(tw_power_of_two_at_least((size_t)shape->sq_depth *
                                           (shape->send_sges - TW_HNS_WQE_SEGMENTS)),
                  TW_HNS_PAGE / sizeof(struct tw_hns_segment));
}

static inline size_t tw_hns_extended_offset(const struct tw_hns_shape *shape)
{
    return tw_align_up(shape->sq_depth * sizeof(struct tw_hns_wqe), TW_HNS_PAGE);
}

static inline size_t tw_hns_rq_offset(const struct tw_hns_shape *shape)
{
    return tw_hns_extended_offset(shape) +
           tw_hns_extended_count(shape) * sizeof(struct tw_hns_segment);
}

static inline size_t tw_hns_rq_size(const struct tw_hns_shape *shape)
{
    return tw_align_up((size_t)shape->rq_depth * shape->rq_segments * sizeof(struct tw_hns_segment),
                       TW_HNS_PAGE);
}

static inline size_t tw_hns_buffer_size(const struct tw_hns_shape *shape)
{
    return tw_hns_rq_offset(shape) + tw_hns_rq_size(shape);
}
