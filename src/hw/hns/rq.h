/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An hns receive queue, with RQ inline.
 *
 * Where RQ inline is granted the NIC may write a small payload over the WQE instead of following
 * its list, and then checks no length. So a copy of each list, its shadow, is kept where the NIC
 * does not write.
 */
#pragma once

#include "hw/barrier.h"
#include "hw/hns/format.h"

#include <infiniband/verbs.h>

struct tw_hns_rq {
    struct tw_hns_segment *ring;
    const struct tw_hns_segment **lists; /* the shadow of each WQE */
    uint32_t depth;
    uint32_t segments; /* in each WQE */
    uint32_t posted;   /* running counts */
    uint32_t completed;
    volatile uint32_t *record;
};

struct tw_hns_arrival {
    enum tw_hns_status status;
    uint32_t length;
    /* An inline payload, valid until the WQE is posted again. NULL: it is in the buffers. */
    void *in_slot;
    const struct tw_hns_segment *list;
};

/*
 * COUNT is below rq->segments, and the queue has room. Empty entries are left out. SHADOW has a
 * WQE's size, and is the queue's for as long as the list is posted.
 */
void tw_hns_rq_post(struct tw_hns_rq *rq, struct tw_hns_segment *shadow, const struct ibv_sge *sges,
                    unsigned count);

/* The same for a shadow that is filled in. */
void tw_hns_rq_post_list(struct tw_hns_rq *rq, const struct tw_hns_segment *list);

uint64_t tw_hns_list_capacity(const struct tw_hns_segment *list);

TW_INLINE uint8_t *tw_hns_segment_start(const struct tw_hns_segment *segment)
{
    return (uint8_t *)(uintptr_t)le64toh(segment->address);
}

TW_INLINE size_t tw_hns_rq_slot(const struct tw_hns_rq *rq, uint32_t number)
{
    return (size_t)(number & (rq->depth - 1)) * rq->segments;
}

TW_INLINE void tw_hns_rq_publish(struct tw_hns_rq *rq)
{
    tw_barrier_to_device(); /* the record hands the WQE over */
    *rq->record = ++rq->posted & TW_HNS_WQ_COUNT_MASK;
}

/* Takes the oldest WQE off the queue, whatever the status. */
TW_INLINE struct tw_hns_arrival tw_hns_rq_complete(struct tw_hns_rq *rq,
                                                   const struct tw_hns_cqe *cqe)
{
    const uint32_t number = rq->completed++;
    struct tw_hns_arrival arrival = {cqe->status, le32toh(cqe->length), NULL,
                                     rq->lists[number & (rq->depth - 1)]};

    if (!(cqe->flags & TW_HNS_CQE_RQ_INLINE))
        return arrival;
    arrival.in_slot = &rq->ring[tw_hns_rq_slot(rq, number)];
    if (tw_unlikely(arrival.length > rq->segments * sizeof(*rq->ring) ||
                    (arrival.length > (le32toh(arrival.list->length) & ~TW_HNS_LIST_END) &&
                     arrival.length > tw_hns_list_capacity(arrival.list))))
        arrival.status = TW_HNS_LOCAL_LENGTH;
    return arrival;
}

/* Posts the list of ARRIVAL again. On a queue that was full until then it gets the same slot. */
TW_INLINE void tw_hns_rq_repost(struct tw_hns_rq *rq, const struct tw_hns_arrival *arrival)
{
    struct tw_hns_segment *wqe = arrival->in_slot;

    if (tw_unlikely(rq->posted - rq->completed != rq->depth - 1)) {
        tw_hns_rq_post_list(rq, arrival->list);
        return;
    }
    for (uint32_t i = 0; wqe && i < rq->segments && i * sizeof(*wqe) < arrival->length; i++) {
        wqe[i] = arrival->list[i];
        __asm__("" : "+r"(i)); /* or the compiler turns the loop into a call */
    }
    tw_hns_rq_publish(rq);
}
