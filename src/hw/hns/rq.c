/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes hns receive WQEs, and follows their shadow lists. */

#include "hw/hns/rq.h"

#include "hw/hns/sq.h"

#include <string.h>

void tw_hns_rq_post(struct tw_hns_rq *rq, struct tw_hns_segment *shadow, const struct ibv_sge *sges,
                    unsigned count)
{
    struct tw_hns_segment *next = memset(shadow, 0, rq->segments * sizeof(*shadow));

    for (unsigned i = 0; i < count; i++)
        if (sges[i].length > 0)
            *next++ = tw_hns_segment_of(&sges[i]);
    next->length = htole32(TW_HNS_LIST_END);
    tw_hns_rq_post_list(rq, shadow);
}

void tw_hns_rq_post_list(struct tw_hns_rq *rq, const struct tw_hns_segment *list)
{
    memcpy(&rq->ring[tw_hns_rq_slot(rq, rq->posted)], list, rq->segments * sizeof(*list));
    rq->lists[rq->posted & (rq->depth - 1)] = list;
    tw_hns_rq_publish(rq);
}

uint64_t tw_hns_list_capacity(const struct tw_hns_segment *list)
{
    uint64_t capacity = 0;

    for (; list->length != htole32(TW_HNS_LIST_END); list++)
        capacity += le32toh(list->length);
    return capacity;
}
