/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The hns model: a hip08's RC QPs, over rings that the caller owns. This folder may use src/softnic
 * and src/hw/hns.
 *
 * While one thread steps the port, one other may create CQs and QPs and take a new QP up to RTS.
 */
#pragma once

#include "hw/hns/format.h"
#include "softnic/qp.h"
#include "softnic/route.h"

#define SN_HNS_FAMILY 8

struct sn_hns {
    struct sn_port port;
    struct {
        uint64_t received;
        uint64_t rq_inline; /* of those */
    } counters;
    struct sn_qps qps;
};

struct sn_hns_cq_attr {
    struct tw_hns_cqe *ring;
    uint32_t depth;
    const volatile uint32_t *record;
    void *owner;
};

struct sn_hns_cq {
    struct sn_hns_cq_attr attr;
    uint32_t produced;
    uint32_t solicited; /* produced, as of the last solicited or failed completion */
    bool overrun;
    struct sn_hns *nic;
};

/* The caller sets the fields from access on before the sn_hns_qp_modify that needs them. */
struct sn_hns_qp_attr {
    enum ibv_qp_type type;
    uint32_t pd;
    uint8_t *buffer;
    struct tw_hns_shape shape; /* either depth may be 0 */
    const volatile uint32_t *sq_record;
    const volatile uint32_t *rq_record;
    struct sn_hns_cq *send_cq;
    struct sn_hns_cq *recv_cq;
    bool signals_all;
    bool rq_inline; /* a send that fits a receive WQE is written over it */
    void *owner;

    unsigned access; /* IBV_ACCESS_REMOTE_* */
    uint16_t remote_lid;
    uint32_t remote_qpn;
};

struct sn_hns_qp {
    struct sn_hns_qp_attr attr;
    _Atomic enum ibv_qp_state state;
    uint32_t qpn;
    uint16_t sq_head; /* running counts */
    uint16_t sq_posted;
    uint16_t rq_head;
    bool is_starved; /* a message waits in its lane for a receive WQE */
    struct tw_hns_segment *rq_ring;
    struct sn_hns *nic;
    struct sn_route route;
    struct sn_stall stall;
};

/* Objects lie in the caller's memory. Destroy QPs before their CQs and the NIC. */
int sn_hns_open(struct sn_hns *nic, const struct sn_port_attr *attr, struct tw_error *error);

int sn_hns_cq_init(struct sn_hns_cq *cq, struct sn_hns *nic, const struct sn_hns_cq_attr *attr,
                   struct tw_error *error);

/* A QP starts in RESET. */
int sn_hns_qp_init(struct sn_hns_qp *qp, struct sn_hns *nic, const struct sn_hns_qp_attr *attr,
                   struct tw_error *error);
/* As on hip08, only a move to ERR flushes, and only what the records cover by then. */
int sn_hns_qp_modify(struct sn_hns_qp *qp, enum ibv_qp_state state, struct tw_error *error);
void sn_hns_qp_destroy(struct sn_hns_qp *qp);

/* The doorbell: executes WQEs up to this running count. sn_port_step resumes those that stall. */
void sn_hns_qp_ring(struct sn_hns_qp *qp, uint16_t posted);
