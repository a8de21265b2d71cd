/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes hns receive WQEs, and follows their shadow lists. */

#include "hw/hns/rq.h"

#include "hw/hns/sq.h"

#include <string.h>

void tw_hns_rq_post(struct tw_hns_rq *rq, const struct ibv_sge *sges, unsigned count)
{
    const size_t slot = tw_hns_rq_slot(rq, rq->posted);
    const size_t size = rq->segments * sizeof(struct tw_hns_segment);
    struct tw_hns_segment *next = memset(&rq->shadow[slot], 0, size);

    for (unsigned i = 0; i < count; i++)
        if (sges[i].length > 0)
            *next++ = tw_hns_segment_of(&sges[i]);
    next->length = htole32(TW_HNS_LIST_END);
    memcpy(&rq->ring[slot], &rq->shadow[slot], size);
    tw_hns_rq_publish(rq);
}

void tw_hns_rq_post_list(struct tw_hns_rq *rq, const struct tw_hns_segment *list)
{
    const size_t slot = tw_hns_rq_slot(rq, rq->posted);
    const size_t size = rq->segments * sizeof(*list);

    memcpy(&rq->ring[slot], list, size);
    memcpy(&rq->shadow[slot], list, size);
    tw_hns_rq_publish(rq);
}

uint64_t tw_hns_list_capacity(const struct tw_hns_segment *list)
{
    uint64_t capacity = 0;

    for (; list->length != htole32(TW_HNS_LIST_END); list++)
        capacity += le32toh(list->length);
    return capacity;
}
