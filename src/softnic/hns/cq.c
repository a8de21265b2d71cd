/* SPDX-License-Identifier: BSD-3-Clause */
/* hns completion queues: creation, overrun and error entries. */

#include "softnic/hns/model.h"

#include <errno.h>

int sn_hns_cq_init(struct sn_hns_cq *cq, struct sn_hns *nic, const struct sn_hns_cq_attr *attr,
                   struct tw_error *error)
{
    if (!tw_is_power_of_two(attr->depth) || attr->depth < TW_HNS_MIN_DEPTH ||
        attr->depth > TW_HNS_MAX_CQES)
        return tw_fail(error, EINVAL, "a CQ has 2^n entries from %d to %d, not %u",
                       TW_HNS_MIN_DEPTH, TW_HNS_MAX_CQES, attr->depth);
    *cq = (struct sn_hns_cq){.attr = *attr, .nic = nic};
    return 0;
}

TW_COLD void sn_hns_cq_report_error(struct sn_hns_cq *cq, const struct sn_hns_qp *qp, uint8_t flags,
                                    uint16_t wqe_index, enum sn_status status)
{
    static const uint8_t statuses[] = {
        [SN_LOCAL_LENGTH] = TW_HNS_LOCAL_LENGTH,
        [SN_LOCAL_OPERATION] = TW_HNS_LOCAL_OPERATION,
        [SN_LOCAL_PROTECTION] = TW_HNS_LOCAL_PROTECTION,
        [SN_REMOTE_INVALID] = TW_HNS_REMOTE_INVALID,
        [SN_REMOTE_ACCESS] = TW_HNS_REMOTE_ACCESS,
        [SN_REMOTE_OPERATION] = TW_HNS_REMOTE_OPERATION,
        [SN_UNREACHABLE] = TW_HNS_RETRIES_EXCEEDED,
        [SN_FLUSHED] = TW_HNS_FLUSHED,
    };
    const struct tw_hns_cqe entry = {
        .flags = flags,
        .status = status < TW_COUNT(statuses) ? statuses[status] : TW_HNS_REMOTE_OPERATION,
        .wqe_index = htole16(wqe_index),
    };

    sn_hns_cq_report(cq, qp, entry);
    cq->solicited = cq->produced;
}
