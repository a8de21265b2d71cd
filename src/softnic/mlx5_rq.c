/* SPDX-License-Identifier: BSD-3-Clause */
/* mlx5 receive queues: a message takes the next WQE and yields a CQE. */

#include "softnic/mlx5_cqe.h"
#include "softnic/mlx5_wqe.h"

#include <errno.h>
#include <netinet/ip.h>
#include <stdlib.h>

#define MAX_DEPTH 65536
#define GRH_SIZE  40

/* mlx5_cqe64.flags_rqpn */
#define CQE_HEADER_IN_DATA (1u << 28)
#define CQE_ROCE_IPV4      (1u << 25)

static int create_list(struct sn_mlx5_rq *rq, struct tw_error *error)
{
    struct sn_port *port = &rq->nic->port;
    struct sn_header *header = port->segment.header;
    const uint32_t slots = rq->attr.list_slots;

    if (!tw_is_power_of_two(slots) || slots > SN_MAX_LIST_SLOTS || !rq->attr.is_linked ||
        !rq->attr.cq)
        return tw_fail(error, EINVAL,
                       "a tag list needs an SRQ, a CQ and 2^n slots up to %d, not %u",
                       SN_MAX_LIST_SLOTS, slots);

    /* The shared room serves once only: a stopped sender may still write to the last list in it. */
    if (slots == header->list_slots && port->shared_list.slots == 0) {
        sn_taglist_view(&rq->list, (uint8_t *)header + sn_list_offset(header->lane_count), slots);
        port->shared_list = rq->list;
        rq->nic->shared_list_user = rq;
    } else {
        void *memory = aligned_alloc(TW_CACHE_LINE, sn_taglist_size(slots));

        if (!memory)
            return tw_fail_errno(error, "cannot allocate a tag list of %u slots", slots);
        sn_taglist_view(&rq->list, memset(memory, 0, sn_taglist_size(slots)), slots);
    }
    sn_taglist_init(&rq->list, rq->attr.pd);
    return 0;
}

int sn_mlx5_rq_init(struct sn_mlx5_rq *rq, struct sn_mlx5 *nic, const struct sn_mlx5_rq_attr *attr,
                    struct tw_error *error)
{
    if (!tw_is_power_of_two(attr->depth) || attr->depth > MAX_DEPTH ||
        !tw_is_power_of_two(attr->stride) || attr->stride < TW_MLX5_SEGMENT ||
        attr->stride > SN_MAX_SPANS * TW_MLX5_SEGMENT)
        return tw_fail(error, EINVAL, "a receive queue cannot have %u WQEs of %u bytes",
                       attr->depth, attr->stride);
    *rq = (struct sn_mlx5_rq){.attr = *attr, .nic = nic};
    return attr->list_slots ? create_list(rq, error) : 0;
}

static bool is_being_filled(const struct sn_mlx5_rq *rq, uint32_t slot)
{
    struct sn_port *port = &rq->nic->port;
    const uint64_t state = atomic_load(&rq->list.tags[slot].state);

    return sn_tag_phase(state) == SN_TAG_CLAIMED &&
           sn_identity_is_live(port,
                               atomic_load(&port->segment.header->lanes[sn_tag_lane(state)].lock));
}

/* Waits for senders that write into memory which is about to be freed. */
static void withdraw_shared_list(struct sn_mlx5_rq *rq)
{
    uint64_t deadline = 0;

    for (uint32_t slot = 0; slot < rq->list.slots; slot++)
        sn_taglist_take(&rq->list, slot, SN_TAG_FREE);
    for (uint32_t slot = 0; slot < rq->list.slots; slot++)
        while (is_being_filled(rq, slot) && sn_peer_await(&deadline))
            continue;
    rq->nic->shared_list_user = NULL;
}

void sn_mlx5_rq_destroy(struct sn_mlx5_rq *rq)
{
    if (rq == rq->nic->shared_list_user)
        withdraw_shared_list(rq);
    else
        free(rq->list.header);
}

/* Checks the whole list before it writes, so a bad one leaves every byte alone. */
static enum sn_status scatter(const struct sn_mlx5_rq *rq, const struct mlx5_wqe_data_seg *segments,
                              uint32_t offset, const void *data, uint32_t length)
{
    const unsigned most = rq->attr.stride / sizeof(*segments) - rq->attr.is_linked;
    struct iovec spans[SN_MAX_SPANS];
    uint64_t room = 0;
    unsigned count = 0;

    for (; room < (uint64_t)offset + length; count++) {
        const struct mlx5_wqe_data_seg *segment = &segments[count];

        if (count == most || segment->lkey == htobe32(MLX5_INVALID_LKEY))
            return SN_LOCAL_LENGTH;
        spans[count].iov_len = sn_mlx5_segment_length(segment);
        spans[count].iov_base =
            sn_memory_resolve(rq->nic->port.memory, be32toh(segment->lkey), rq->attr.pd,
                              be64toh(segment->addr), spans[count].iov_len, IBV_ACCESS_LOCAL_WRITE);
        if (!spans[count].iov_base)
            return SN_LOCAL_PROTECTION;
        room += spans[count].iov_len;
    }
    sn_spans_scatter((struct sn_spans){spans, count}, offset, data, length);
    return SN_OK;
}

/* Where in the CQE the message may go instead of its buffer, or NULL. */
TW_INLINE void *inline_room(const struct sn_mlx5_qp *qp, struct mlx5_cqe64 *cqe, uint32_t length,
                            unsigned *flags)
{
    if (length > qp->attr.inline_scatter || length == 0 || qp->attr.type == SN_MLX5_UD)
        return NULL;
    if (length <= 32) {
        *flags = MLX5_INLINE_SCATTER_32;
        return cqe;
    }
    if (sn_mlx5_qp_recv_cq(qp)->attr.entry_size == sizeof(*cqe))
        return NULL;
    *flags = MLX5_INLINE_SCATTER_64;
    return cqe - 1;
}

TW_COLD static enum sn_status refuse(struct sn_mlx5_qp *qp, struct mlx5_cqe64 *cqe,
                                     enum sn_status status)
{
    sn_mlx5_cqe_fail(sn_mlx5_qp_recv_cq(qp), cqe, MLX5_CQE_RESP_ERR, status);
    if (qp->attr.type == SN_MLX5_RC) /* the other kinds serve many senders, and carry on */
        sn_mlx5_qp_fail(qp);
    return status == SN_LOCAL_LENGTH ? SN_REMOTE_INVALID : SN_REMOTE_OPERATION;
}

/* RoCE v2 puts the IPv4 header at the end of the room for a GRH, which has been checked. */
TW_COLD static void add_ip_header(const struct sn_mlx5_qp *qp,
                                  const struct mlx5_wqe_data_seg *segments,
                                  const struct sn_packet *packet, struct mlx5_cqe64 *cqe)
{
    const struct iphdr header = {
        .version = 4,
        .ihl = sizeof(header) / 4,
        .ttl = 1,
        .protocol = IPPROTO_UDP,
        .saddr = htobe32(sn_lid_ipv4(sn_node_lid(packet->source_node))),
        .daddr = htobe32(sn_lid_ipv4(sn_node_lid(qp->nic->port.node))),
    };
    uint8_t room[GRH_SIZE] = {0};

    memcpy(room + GRH_SIZE - sizeof(header), &header, sizeof(header));
    scatter(qp->attr.rq, segments, 0, room, GRH_SIZE);
    cqe->flags_rqpn |= htobe32(CQE_HEADER_IN_DATA | CQE_ROCE_IPV4);
}

TW_NOINLINE enum sn_status sn_mlx5_rq_deliver(struct sn_mlx5_qp *qp, const struct sn_packet *packet,
                                              const void *data, uint32_t length, uint8_t event)
{
    struct sn_mlx5_cq *cq = sn_mlx5_qp_recv_cq(qp);
    const bool is_datagram = qp->attr.type == SN_MLX5_UD;
    uint16_t counter = 0;
    const struct mlx5_wqe_data_seg *segments = sn_mlx5_rq_take(qp->attr.rq, &counter);

    if (tw_unlikely(!segments))
        return is_datagram ? SN_OK : SN_AGAIN;

    struct mlx5_cqe64 *cqe = sn_mlx5_cqe_begin(cq, qp);
    unsigned opcode = packet->kind & SN_IMMEDIATE ? MLX5_CQE_RESP_SEND_IMM : MLX5_CQE_RESP_SEND;
    unsigned flags = 0;
    void *room = NULL;

    sn_mlx5_cqe_set_source(cqe, packet->source_node, packet->source_qp);
    cqe->imm_inval_pkey = packet->kind & SN_IMMEDIATE ? packet->immediate : 0;
    cqe->app = event ? TW_MLX5_APP_TAG_MATCHING : 0;
    cqe->app_op = event;
    cqe->byte_cnt = htobe32(length + (is_datagram ? GRH_SIZE : 0));
    cqe->wqe_counter = htobe16(counter);

    if (tw_unlikely(!data)) {
        opcode = MLX5_CQE_RESP_WR_IMM;
    } else if ((room = inline_room(qp, cqe, length, &flags))) {
        tw_copy(room, data, length);
    } else if (tw_likely(!cq->overrun)) {
        const enum sn_status status =
            scatter(qp->attr.rq, segments, is_datagram ? GRH_SIZE : 0, data, length);

        if (tw_unlikely(status != SN_OK))
            return refuse(qp, cqe, status);
        if (tw_unlikely(is_datagram) && qp->nic->is_roce)
            add_ip_header(qp, segments, packet, cqe);
    }
    sn_mlx5_cqe_commit(cq, cqe, opcode, flags, packet->kind & SN_SOLICITED);
    return SN_OK;
}

/* On a wire a request's acknowledgement comes before its FIN, and so must their CQEs. */
TW_COLD static bool overtakes_answer(const struct sn_mlx5_qp *qp, const void *data, uint32_t length)
{
    const struct ibv_tmh *header = data;

    return qp->stall.is_listed && header && length >= sizeof(*header) &&
           header->opcode == IBV_TMH_FIN && header->app_ctx == qp->unanswered_context;
}

/* No byte lands that no CQE would tell of, and the QP fails so that its senders hear of it. */
TW_COLD static enum sn_status drop_for_overrun(struct sn_mlx5_qp *qp)
{
    sn_mlx5_cq_overrun(sn_mlx5_qp_recv_cq(qp));
    sn_mlx5_qp_fail(qp);
    return SN_UNREACHABLE;
}

TW_FLATTEN enum sn_status sn_mlx5_receive(struct sn_port *port, const struct sn_packet *packet,
                                          const void *data, uint32_t length)
{
    struct sn_mlx5_qp *qp = sn_qp_find(&sn_mlx5_of(port)->qps, packet->target);

    if (tw_unlikely(!sn_mlx5_qp_can_receive(qp)))
        return SN_UNREACHABLE;
    if (tw_unlikely(sn_mlx5_cq_room(sn_mlx5_qp_recv_cq(qp)) == 0))
        return drop_for_overrun(qp);
    const bool matches = qp->attr.rq->attr.list_slots;
    if (matches && data && sn_is_tagged(data, length))
        return sn_mlx5_match(qp, packet, data, length);
    if (tw_unlikely(qp->unanswered_rndv) && overtakes_answer(qp, data, length))
        return SN_AGAIN;
    return sn_mlx5_rq_deliver(qp, packet, data, length, matches ? TW_MLX5_TM_NO_TAG : 0);
}

void sn_mlx5_rq_flush(struct sn_mlx5_qp *qp)
{
    uint16_t counter = 0;

    /* An SRQ's WQEs stay for its other users. */
    while (qp->attr.rq && !qp->attr.rq->attr.is_linked && sn_mlx5_rq_take(qp->attr.rq, &counter)) {
        struct mlx5_cqe64 *cqe = sn_mlx5_cqe_begin(qp->attr.recv_cq, qp);

        cqe->wqe_counter = htobe16(counter);
        sn_mlx5_cqe_fail(qp->attr.recv_cq, cqe, MLX5_CQE_RESP_ERR, SN_FLUSHED);
    }
}
