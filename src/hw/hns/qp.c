/* SPDX-License-Identifier: BSD-3-Clause */
/* The memory of an hns QP: the buffer that the NIC is given, the records and the shadow lists. */

#include "hw/hns/qp.h"

struct tail {
    uint32_t sq_record;
    uint32_t rq_record;
    _Alignas(TW_CACHE_LINE) struct tw_hns_segment shadow[];
};

size_t tw_hns_qp_size(const struct tw_hns_shape *shape)
{
    return tw_hns_buffer_size(shape) + sizeof(struct tail) + tw_hns_rq_size(shape);
}

void tw_hns_qp_init(struct tw_hns_qp *qp, const struct tw_hns_shape *shape, void *memory)
{
    uint8_t *buffer = memory;
    struct tail *tail = (struct tail *)(buffer + tw_hns_buffer_size(shape));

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
        .shadow = tail->shadow,
        .depth = shape->rq_depth,
        .segments = shape->rq_segments,
        .record = &tail->rq_record,
    };
}
