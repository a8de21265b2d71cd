/* SPDX-License-Identifier: BSD-3-Clause */
/* The memory of an hns QP: the buffer that the NIC is given, and a tail with the records. */
#pragma once

#include "hw/hns/rq.h"
#include "hw/hns/sq.h"

struct tw_hns_qp {
    struct tw_hns_sq sq; /* its ring is the start of the buffer */
    struct tw_hns_rq rq;
    struct tw_hns_shape shape;
};

size_t tw_hns_qp_tail_size(const struct tw_hns_shape *shape);
/* Both parts are zeroed. BUFFER starts at a page, and TAIL_MEMORY at a cache line. */
void tw_hns_qp_init(struct tw_hns_qp *qp, const struct tw_hns_shape *shape, uint8_t *buffer,
                    void *tail_memory);
