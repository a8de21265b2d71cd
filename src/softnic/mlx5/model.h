/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of the mlx5 model call in one another. */
#pragma once

#include "softnic/mlx5/mlx5.h"
#include "softnic/rndv.h"

static inline struct sn_mlx5 *sn_mlx5_of(struct sn_port *port)
{
    return tw_container_of(port, struct sn_mlx5, port);
}

static inline bool sn_mlx5_qp_can_receive(const struct sn_mlx5_qp *qp)
{
    return qp && (qp->state == IBV_QPS_RTR || qp->state == IBV_QPS_RTS) && qp->attr.rq;
}

static inline struct sn_mlx5_cq *sn_mlx5_qp_recv_cq(const struct sn_mlx5_qp *qp)
{
    return qp->attr.rq->attr.list_slots ? qp->attr.rq->attr.cq : qp->attr.recv_cq;
}

/* qp.c */
void sn_mlx5_qp_choose_paths(struct sn_mlx5_qp *qp);
/* Moves the QP to the error state after a failure of its own, and reports that. */
void sn_mlx5_qp_fail(struct sn_mlx5_qp *qp);

/* send.c: executes the WQEs that the record covers, until one has to wait. */
void sn_mlx5_qp_execute(struct sn_mlx5_qp *qp);

/* early_offers.c: offers what it can of the POSTED blocks from the head on. True if that is all. */
bool sn_mlx5_offer_early(struct sn_mlx5_qp *qp, uint16_t posted);

/* read_ahead.c */
/* Copies the data of the SENDs among the POSTED blocks from the head on. False without memory. */
bool sn_mlx5_read_ahead(struct sn_mlx5_qp *qp, uint16_t posted);
/* To be called before the head moves on by BLOCKS. */
void sn_mlx5_read_ahead_release(struct sn_mlx5_qp *qp, uint16_t blocks);

/* receive.c */
enum sn_status sn_mlx5_receive(struct sn_port *port, const struct sn_packet *packet,
                               const void *data, uint32_t length);
/* For a message that its receive WQE could not take: gives what its sender learns. */
enum sn_status sn_mlx5_refuse(struct sn_mlx5_qp *qp, enum sn_status status);

/* receive_fast.c */
extern const struct sn_fast_path sn_mlx5_fast_path;

/* rq.c */
/* It checks the whole scatter list first, so a bad one leaves every byte alone. */
enum sn_status sn_mlx5_rq_scatter(const struct sn_mlx5_rq *rq,
                                  const struct mlx5_wqe_data_seg *segments, uint32_t offset,
                                  const void *data, uint32_t length);
/* For a datagram that has been scattered to SEGMENTS. */
void sn_mlx5_rq_add_ip_header(const struct sn_mlx5_rq *rq, const struct mlx5_wqe_data_seg *segments,
                              uint32_t source_node);
void sn_mlx5_rq_flush(struct sn_mlx5_qp *qp);

/* match.c */
void sn_mlx5_match_report(const struct sn_mlx5_rq *rq, const struct sn_match *match, uint8_t event,
                          enum sn_status status);
/*
 * Writes the first CQE for an entry that an assisting sender has taken, and takes it off the list.
 */
void sn_mlx5_announce(struct sn_mlx5_rq *rq, uint16_t slot);
void sn_mlx5_report_filled(struct sn_port *port, uint16_t slot);
/* Writes the entry's last CQE, and frees it. */
void sn_mlx5_match_finish(struct sn_mlx5_rq *rq, const struct sn_match *match, uint8_t event,
                          enum sn_status status);

/* fetch.c: the RDMA read of a matched rendezvous. Each peer serves one at a time. */
struct sn_mlx5_fetch;
/* NULL with SN_AGAIN while the peer is busy, or with another status if the read must fail. */
struct sn_mlx5_fetch *sn_mlx5_fetch_prepare(struct sn_mlx5 *nic, const struct sn_rndv *rndv,
                                            enum sn_status *status);
void sn_mlx5_fetch_discard(struct sn_mlx5_fetch *fetch);
void sn_mlx5_fetch_start(struct sn_mlx5_fetch *fetch, struct sn_mlx5_rq *rq,
                         const struct sn_match *match);
void sn_mlx5_fetches_abort(struct sn_mlx5 *nic, uint16_t qp_index);
