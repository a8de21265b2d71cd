/* SPDX-License-Identifier: BSD-3-Clause */
/* The memory of an hns QP: the buffer that the NIC is given, and a tail with the records. */

#include "hw/hns/qp.h"

struct tail {
    uint32_t sq_record;
    uint32_t rq_record;
    _Alignas(TW_CACHE_LINE) const struct tw_hns_segment *lists[];
};

size_t tw_hns_qp_tail_size(const struct tw_hns_shape *shape)
{
    return sizeof(struct tail) + shape->rq_depth * sizeof(void *);
}

void tw_hns_qp_init(struct tw_hns_qp *qp, const struct tw_hns_shape *shape, uint8_t *buffer,
                    void *tail_memory)
{
    struct tail *tail = tail_memory;

    qp->shape = *shape;
    qp->sq = (struct tw_hns_sq){
        .ring = (struct tw_hns_wqe *)buffer,
        .depth = shape->sq_depth,
        .record = &tail->sq_record,
        .extended = (struct tw_hns_segment *)(buffer + tw_hns_extended_offset(shape)),
        .extended_mask = tw_hns_extended_count(shape) - 1,
    };
    qp->rq = (struct tw_hns_rq){
        .ring = (struct tw_hns_segment *)(buffer + tw_hns_rq_offset(shape)),
        .lists = tail->lists,
        .depth = shape->rq_depth,
        .segments = shape->rq_segments,
        .record = &tail->rq_record,
    };
}
