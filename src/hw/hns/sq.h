/* SPDX-License-Identifier: BSD-3-Clause */
/* The producer's side of an hns send queue. The caller checks for room before each WQE. */
#pragma once

#include "hw/barrier.h"
#include "hw/hns/format.h"

#include <infiniband/verbs.h>

struct tw_hns_sq {
    struct tw_hns_wqe *ring;
    uint32_t depth;
    uint32_t posted; /* running counts */
    uint32_t completed;
    uint32_t next_extended;
    volatile uint32_t *record;
    struct tw_hns_segment *extended;
    uint32_t extended_mask;

    /* The device sets these. */
    uint32_t qpn;
    uint32_t service_level;
    void (*doorbell)(void *handle, __le64 value);
    void *handle;
};

TW_INLINE uint32_t tw_hns_sq_room(const struct tw_hns_sq *sq)
{
    return sq->depth - (sq->posted - sq->completed);
}

/* The next WQE, for LENGTH bytes, with no segments, immediate data or remote address. */
TW_INLINE struct tw_hns_wqe *tw_hns_sq_begin(const struct tw_hns_sq *sq, uint32_t length)
{
    struct tw_hns_wqe *wqe = &sq->ring[sq->posted & (sq->depth - 1)];

    wqe->length = htole32(length);
    wqe->immediate = 0;
    wqe->segment_count = 0;
    wqe->first_extended = htole32(sq->next_extended);
    wqe->rkey = 0;
    wqe->address = 0;
    return wqe;
}

TW_INLINE struct tw_hns_segment tw_hns_segment_of(const struct ibv_sge *sge)
{
    return (struct tw_hns_segment){htole32(sge->length), htole32(sge->lkey), htole64(sge->addr)};
}

/* SGE must not be empty. A WQE takes as many as the shape's send_sges. */
TW_INLINE void tw_hns_sq_add(struct tw_hns_sq *sq, struct tw_hns_wqe *wqe,
                             const struct ibv_sge *sge)
{
    if (wqe->segment_count < TW_HNS_WQE_SEGMENTS) {
        wqe->segments[wqe->segment_count] = tw_hns_segment_of(sge);
    } else {
        sq->extended[sq->next_extended] = tw_hns_segment_of(sge);
        sq->next_extended = (sq->next_extended + 1) & sq->extended_mask;
    }
    wqe->segment_count++;
}

/* Room for the whole of a WQE of up to TW_HNS_WQE_BYTES, to be posted with TW_HNS_WQE_INLINE. */
TW_INLINE uint8_t *tw_hns_wqe_inline(struct tw_hns_wqe *wqe)
{
    wqe->segment_count = wqe->length != 0;
    return wqe->bytes;
}

TW_INLINE void tw_hns_wqe_set_immediate(struct tw_hns_wqe *wqe, __be32 immediate)
{
    wqe->immediate = htole32(be32toh(immediate));
}

TW_INLINE void tw_hns_wqe_set_remote(struct tw_hns_wqe *wqe, uint64_t address, uint32_t rkey)
{
    wqe->rkey = htole32(rkey);
    wqe->address = htole64(address);
}

/* For a WQE whose one segment takes the old value. */
TW_INLINE void tw_hns_wqe_set_operands(struct tw_hns_wqe *wqe, uint64_t operand, uint64_t compare)
{
    wqe->atomic.operand = htole64(operand);
    wqe->atomic.compare = htole64(compare);
}

/* CONTROL is the opcode and any TW_HNS_WQE_* flags but the owner bit. */
TW_INLINE void tw_hns_sq_post(struct tw_hns_sq *sq, struct tw_hns_wqe *wqe, uint32_t control)
{
    const uint32_t owner = sq->posted++ & sq->depth ? 0 : TW_HNS_WQE_OWNER;
    const uint32_t count = sq->posted & TW_HNS_WQ_COUNT_MASK;

    tw_barrier_to_device(); /* the NIC may take a WQE by its owner bit, ahead of the doorbell */
    wqe->control = htole32(control | owner);
    tw_barrier_to_device();
    sq->doorbell(sq->handle,
                 tw_hns_doorbell(TW_HNS_DOORBELL_SEND, sq->qpn,
                                 sq->service_level << TW_HNS_DOORBELL_SL_SHIFT | count));
    *sq->record = count; /* tells the kernel how far to flush */
}

/* The running number of the WQE that a CQE names. Those before it have succeeded, or had a CQE. */
TW_INLINE uint32_t tw_hns_sq_complete(struct tw_hns_sq *sq, const struct tw_hns_cqe *cqe)
{
    sq->completed += (le16toh(cqe->wqe_index) - sq->completed) & (sq->depth - 1);
    return sq->completed++;
}
