/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of the hns model call in one another. */
#pragma once

#include "softnic/hns/hns.h"

static inline struct sn_hns *sn_hns_of(struct sn_port *port)
{
    return tw_container_of(port, struct sn_hns, port);
}

TW_INLINE uint32_t sn_hns_record_read(const volatile uint32_t *record)
{
    return __atomic_load_n(record, __ATOMIC_ACQUIRE);
}

/* The bytes of a data segment, or NULL if its key does not grant ACCESS to them. */
TW_INLINE void *sn_hns_resolve(const struct sn_hns_qp *qp, const struct tw_hns_segment *segment,
                               unsigned access)
{
    return sn_memory_resolve(qp->nic->port.memory, le32toh(segment->lkey), qp->attr.pd,
                             le64toh(segment->address), le32toh(segment->length), access);
}

/* cq.c */
void sn_hns_cq_report_error(struct sn_hns_cq *cq, const struct sn_hns_qp *qp, uint8_t flags,
                            uint16_t wqe_index, enum sn_status status);

/* Writes ENTRY with the QP's number and the owner bit. */
TW_INLINE void sn_hns_cq_report(struct sn_hns_cq *cq, const struct sn_hns_qp *qp,
                                struct tw_hns_cqe entry)
{
    const struct sn_hns_cq_attr *attr = &cq->attr;
    struct tw_hns_cqe *cqe = &attr->ring[cq->produced & (attr->depth - 1)];
    const uint32_t waiting =
        (cq->produced - sn_hns_record_read(attr->record)) & TW_HNS_CQ_COUNT_MASK;

    if (tw_unlikely(waiting >= attr->depth || cq->overrun)) {
        sn_port_report_overrun(&cq->nic->port, &cq->overrun, cq->attr.owner);
        return;
    }
    __builtin_prefetch(cqe + 8, 1);
    cqe->status = entry.status;
    cqe->wqe_index = entry.wqe_index;
    cqe->immediate = entry.immediate;
    cqe->xrc_srqn = 0;
    cqe->qpn = htole32(qp->qpn);
    cqe->length = entry.length;
    __atomic_store_n(&cqe->flags,
                     entry.flags | (cq->produced++ & attr->depth ? 0 : TW_HNS_CQE_OWNER),
                     __ATOMIC_RELEASE);
}

/* qp.c: the QP goes to the error state by its own fault. */
void sn_hns_qp_fail(struct sn_hns_qp *qp);
/* Receives what the lanes hold. True if a message to this QP still waits for a receive WQE. */
bool sn_hns_qp_has_backlog(struct sn_hns_qp *qp);

/* send.c */
void sn_hns_sq_flush(struct sn_hns_qp *qp);

/* rq.c */
enum sn_status sn_hns_receive(struct sn_port *port, const struct sn_packet *packet,
                              const void *data, uint32_t length);
void sn_hns_rq_flush(struct sn_hns_qp *qp);
