/* SPDX-License-Identifier: BSD-3-Clause */
/* What all the paths that execute send WQEs share. */
#pragma once

#include "softnic/mlx5/wqe.h"

/* The doorbell for a WQE of no fixed form. */
enum sn_mlx5_path sn_mlx5_execute_by_opcode(struct sn_mlx5_qp *qp);

struct compact_av {
    __be64 key;
    __be64 address; /* from dqp_dct to rlid */
};

TW_INLINE uint32_t sn_mlx5_av_qpn(const struct compact_av *av)
{
    return be64toh(av->address) >> 32;
}

/* Whether AV is compact, and leads where the DC initiator's last WQE went. */
TW_INLINE bool follows_route(const struct sn_mlx5_qp *qp, const struct compact_av *av)
{
    return sn_route_leads_to(&qp->route, be64toh(av->address), SN_SERVICE_DYNAMIC,
                             be64toh(av->key));
}

TW_INLINE struct sn_request request_to(const struct sn_mlx5_qp *qp, uint32_t qpn)
{
    return (struct sn_request){
        .kind = SN_OP_SEND,
        .target = sn_qpn_index(qpn),
        .source_qp = sn_qpn_index(qp->qpn),
        .source_node = qp->nic->port.node,
    };
}

TW_INLINE void advance(struct sn_mlx5_qp *qp, unsigned blocks)
{
    qp->head += blocks;
    qp->nic->port.worked = true;
}

/* Whether the next WQE is the only one, with this opcode and size, and no flags but ALLOWED. */
TW_INLINE bool is_only_wqe(const struct sn_mlx5_qp *qp, const void *wqe, unsigned opcode,
                           unsigned segments, uint8_t allowed)
{
    const uint16_t end = qp->head + tw_mlx5_blocks_of_segments(segments);

    /* The thread that rings has written the record itself, so the load needs no barrier. */
    return tw_likely(*qp->attr.sq_record == htobe32(end)) &&
           tw_likely(*(const __be64 *)wqe ==
                     tw_mlx5_ctrl_word(opcode, qp->head, qp->qpn, segments)) &&
           tw_likely((((const struct mlx5_wqe_ctrl_seg *)wqe)->fm_ce_se & ~allowed) == 0);
}
