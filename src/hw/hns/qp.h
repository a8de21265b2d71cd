/* SPDX-License-Identifier: BSD-3-Clause */
/* The memory of an hns QP: the buffer that the NIC is given, the records and the shadow lists. */
#pragma once

#include "hw/hns/rq.h"
#include "hw/hns/sq.h"

struct tw_hns_qp {
    struct tw_hns_sq sq; /* its ring is the start of the buffer */
    struct tw_hns_rq rq;
    struct tw_hns_shape shape;
};

/* MEMORY is zeroed, starts at a page and has the size given here. */
size_t tw_hns_qp_size(const struct tw_hns_shape *shape);
void tw_hns_qp_init(struct tw_hns_qp *qp, const struct tw_hns_shape *shape, void *memory);
