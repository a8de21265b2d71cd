/* SPDX-License-Identifier: BSD-3-Clause */
/* The memory of an hns completion queue, and cleaning it. */

#include "hw/hns/cq.h"

size_t tw_hns_cq_size(uint32_t depth)
{
    return tw_align_up(depth * sizeof(struct tw_hns_cqe), TW_HNS_PAGE) + sizeof(uint32_t);
}

void tw_hns_cq_init(struct tw_hns_cq *cq, uint32_t depth, void *memory)
{
    uint32_t *end = (uint32_t *)((char *)memory + tw_hns_cq_size(depth));

    *cq = (struct tw_hns_cq){.ring = memory, .depth = depth, .record = end - 1};
}

/* The entries that stay move towards the newest, since only the oldest can be given back. */
void tw_hns_cq_clean(struct tw_hns_cq *cq, uint32_t qpn)
{
    uint32_t count = 0;
    uint32_t dropped = 0;

    while (count < cq->depth && tw_hns_cq_at(cq, cq->consumed + count))
        count++;
    while (count-- > 0) {
        const struct tw_hns_cqe *cqe = tw_hns_cq_at(cq, cq->consumed + count);

        if (tw_hns_cqe_qpn(cqe) == qpn) {
            dropped++;
        } else if (dropped > 0) {
            struct tw_hns_cqe *to = tw_hns_cq_at(cq, cq->consumed + count + dropped);
            const uint8_t owner = to->flags & TW_HNS_CQE_OWNER;

            *to = *cqe;
            to->flags = (cqe->flags & ~TW_HNS_CQE_OWNER) | owner;
        }
    }
    tw_barrier_to_device(); /* the NIC may reuse an entry as soon as the record frees it */
    while (dropped-- > 0)
        tw_hns_cq_pop(cq);
}
