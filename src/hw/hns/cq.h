/* SPDX-License-Identifier: BSD-3-Clause */
/* The consumer's side of an hns completion queue. */
#pragma once

#include "hw/barrier.h"
#include "hw/hns/format.h"

struct tw_hns_cq {
    struct tw_hns_cqe *ring;
    uint32_t depth;
    uint32_t consumed;
    volatile uint32_t *record;
    void *handle; /* the device's */
};

/* MEMORY is zeroed, starts at a page and has the size given here. DEPTH is a power of two. */
size_t tw_hns_cq_size(uint32_t depth);
void tw_hns_cq_init(struct tw_hns_cq *cq, uint32_t depth, void *memory);

/* Takes out the waiting CQEs of a QP that has been destroyed. */
void tw_hns_cq_clean(struct tw_hns_cq *cq, uint32_t qpn);

/* The CQE with this running number, or NULL if the NIC has not written it yet. */
TW_INLINE struct tw_hns_cqe *tw_hns_cq_at(const struct tw_hns_cq *cq, uint32_t number)
{
    struct tw_hns_cqe *cqe = &cq->ring[number & (cq->depth - 1)];

    if (!(*(volatile uint8_t *)&cqe->flags & TW_HNS_CQE_OWNER) == !(number & cq->depth))
        return NULL;
    tw_barrier_from_device(); /* or the rest of the entry could be read from the lap before */
    return cqe;
}

TW_INLINE struct tw_hns_cqe *tw_hns_cq_peek(const struct tw_hns_cq *cq)
{
    return tw_hns_cq_at(cq, cq->consumed);
}

/* Gives the oldest entry back to the NIC. */
TW_INLINE void tw_hns_cq_pop(struct tw_hns_cq *cq)
{
    tw_barrier_from_device(); /* finish reading it first */
    *cq->record = ++cq->consumed & TW_HNS_CQ_COUNT_MASK;
}

TW_INLINE uint32_t tw_hns_cqe_qpn(const struct tw_hns_cqe *cqe)
{
    return le32toh(cqe->qpn) & TW_HNS_QPN_MASK;
}

/* In the order of the wire, as verbs gives it. */
TW_INLINE __be32 tw_hns_cqe_immediate(const struct tw_hns_cqe *cqe)
{
    return htobe32(le32toh(cqe->immediate));
}
