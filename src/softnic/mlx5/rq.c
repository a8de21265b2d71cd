/* SPDX-License-Identifier: BSD-3-Clause */
/* mlx5 receive queues: their creation, the scatter lists of their WQEs, and flushing. */

#include "softnic/mlx5/cqe.h"
#include "softnic/mlx5/wqe.h"

#include <errno.h>
#include <malloc.h>
#include <netinet/ip.h>
#include <stdlib.h>

#define MAX_DEPTH 65536

static int create_list(struct sn_mlx5_rq *rq, struct tw_error *error)
{
    struct sn_port *port = &rq->nic->port;
    struct sn_header *header = port->inbox.header;
    const uint32_t slots = rq->attr.list_slots;

    if (!tw_is_power_of_two(slots) || slots > SN_MAX_LIST_SLOTS || !rq->attr.is_linked ||
        !rq->attr.cq)
        return tw_fail(error, EINVAL,
                       "a tag list needs an SRQ, a CQ and 2^n slots up to %d, not %u",
                       SN_MAX_LIST_SLOTS, slots);

    /*
     * The inbox's room is used for one list only, because a stopped sender may still write to an
     * old one.
     */
    if (slots == header->list_slots && port->shared_list.slots == 0) {
        sn_taglist_view(&rq->list, (uint8_t *)header + sn_list_offset(header->lane_count), slots);
        port->shared_list = rq->list;
        rq->nic->shared_list_user = rq;
    } else {
        void *memory = memalign(TW_CACHE_LINE, sn_taglist_size(slots));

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
    *rq = (struct sn_mlx5_rq){.attr = *attr, .log_stride = __builtin_ctz(attr->stride), .nic = nic};
    return attr->list_slots ? create_list(rq, error) : 0;
}

/* Frees the posted entries. The writes for claimed ones are revoked when the port closes. */
static void withdraw_shared_list(struct sn_mlx5_rq *rq)
{
    for (uint32_t slot = 0; slot < rq->list.slots; slot++)
        sn_taglist_take(&rq->list, slot, SN_TAG_FREE);
    rq->nic->shared_list_user = NULL;
}

void sn_mlx5_rq_destroy(struct sn_mlx5_rq *rq)
{
    if (rq == rq->nic->shared_list_user)
        withdraw_shared_list(rq);
    else
        free(rq->list.header);
}

TW_NOINLINE enum sn_status sn_mlx5_rq_scatter(const struct sn_mlx5_rq *rq,
                                              const struct mlx5_wqe_data_seg *segments,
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
        spans[count].iov_base = sn_mlx5_rq_resolve(rq, segment, spans[count].iov_len);
        if (!spans[count].iov_base)
            return SN_LOCAL_PROTECTION;
        room += spans[count].iov_len;
    }
    sn_spans_scatter((struct sn_spans){spans, count}, offset, data, length);
    return SN_OK;
}

TW_COLD void sn_mlx5_rq_add_ip_header(const struct sn_mlx5_rq *rq,
                                      const struct mlx5_wqe_data_seg *segments,
                                      uint32_t source_node)
{
    const struct iphdr header = {
        .version = 4,
        .ihl = sizeof(header) / 4,
        .ttl = 1,
        .protocol = IPPROTO_UDP,
        .saddr = htobe32(sn_lid_ipv4(sn_node_lid(source_node))),
        .daddr = htobe32(sn_lid_ipv4(sn_node_lid(rq->nic->port.node))),
    };
    uint8_t room[sizeof(struct ibv_grh)] = {0};

    /* RoCE v2 puts the IPv4 header at the end of the room for a GRH. */
    memcpy(room + sizeof(room) - sizeof(header), &header, sizeof(header));
    sn_mlx5_rq_scatter(rq, segments, 0, room, sizeof(room));
}

void sn_mlx5_rq_flush(struct sn_mlx5_qp *qp)
{
    struct sn_mlx5_writer writer = sn_mlx5_writer(qp->attr.recv_cq, qp);
    struct sn_mlx5_cqe cqe = {.status = SN_FLUSHED, .opcode = MLX5_CQE_RESP_SEND};

    /* An SRQ's WQEs stay for its other users. */
    while (qp->attr.rq && !qp->attr.rq->attr.is_linked && sn_mlx5_rq_count_posted(qp->attr.rq)) {
        cqe.wqe_counter = qp->attr.rq->head;
        sn_mlx5_rq_take(qp->attr.rq);
        sn_mlx5_cqe_write(&writer, cqe);
    }
}
