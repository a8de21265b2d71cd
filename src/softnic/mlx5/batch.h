/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the fast paths of a receive share. They take eager and untagged messages, for a DC target
 * whose list no sender is matching against. At anything else they stop before they have changed
 * anything, and the general path takes the message.
 */
#pragma once

#include "softnic/mlx5/arrival.h"

_Static_assert(TW_MLX5_TM_UNEXPECTED == TW_MLX5_TM_NO_TAG - 1, "deliver_batch needs no branch");

/* Adjacent packets that are received together. */
struct batch {
    struct sn_lane *lane;
    struct sn_packet *next;
    const struct sn_packet *end;
    uint64_t first_word; /* of each packet */
    uint32_t source_node;
    uint8_t opcode; /* of each message */
};

/* Moves past a message. True if the next has been sent, and is like the first. */
TW_INLINE bool batch_continues(struct batch *batch, struct arrival *arrival)
{
    struct sn_packet *packet = ++batch->next;

    if (packet == batch->end ||
        __atomic_load_n((const uint64_t *)packet, __ATOMIC_ACQUIRE) != batch->first_word ||
        packet->source_node != batch->source_node)
        return false;
    if (arrival->path == SN_MLX5_FAST_BATCH) {
        arrival->data = packet->bytes;
    } else {
        arrival->data = sn_packet_data(batch->lane, packet);
        arrival->packet = packet;
    }
    return tw_likely(arrival->data && arrival->data[0] == batch->opcode);
}

/* The messages from FIRST on all take receive WQEs. */
TW_INLINE void deliver_batch(struct batch *batch, struct arrival *arrival, struct sn_packet *first)
{
    const bool is_tagged = batch->opcode != IBV_TMH_NO_TAG;

    while (fill_wqe(arrival, TW_MLX5_TM_NO_TAG - is_tagged) != SN_AGAIN &&
           batch_continues(batch, arrival))
        continue;
    count_unexpected(arrival, is_tagged * (batch->next - first));
}

TW_INLINE void match_batch(struct batch *batch, struct arrival *arrival, struct sn_packet *first)
{
    /* Messages that come in posting order need no search, unless older entries are in the index. */
    arrival->is_in_order = true;
    if (arrival->list.header->mask_count == 0)
        while (match_oldest(arrival) && batch_continues(batch, arrival))
            continue;
    arrival->is_in_order = false;
    /* A single small message that needs the search is left to the path for any message. */
    if (arrival->path != SN_MLX5_FAST_SMALL && batch->next == first)
        while (match(arrival) != SN_AGAIN && batch_continues(batch, arrival))
            continue;
}

/* DATA is that of the FIRST packet. Unless it MATCHES, the tag list has nothing for these. */
TW_INLINE unsigned receive_fast(struct sn_mlx5_qp *qp, struct sn_lane *lane,
                                struct sn_packet *first, unsigned most, const uint8_t *data,
                                enum sn_mlx5_path path, bool matches)
{
    struct arrival arrival = arrive(qp, first, data, first->length, path);
    /* A long match has two CQEs. */
    const int32_t room =
        sn_mlx5_writer_reserve(&arrival.writer) >> (matches && !is_for_cells(path));

    if (tw_unlikely(room <= 0))
        return 0;
    if (!matches) {
        const unsigned posted = sn_mlx5_rq_count_posted(arrival.rq);

        if (tw_unlikely(posted == 0) || (is_for_cells(path) && arrival.length > SN_MLX5_CQE_DATA))
            return 0;
        most = most == 1 ? 1 : tw_min(most, posted);
    }

    struct batch batch = {lane,
                          first,
                          first + (most == 1 ? 1 : tw_min(most, room)),
                          *(const uint64_t *)first,
                          first->source_node,
                          data[0]};

    (matches ? match_batch : deliver_batch)(&batch, &arrival, first);
    sn_mlx5_writer_finish(&arrival.writer);
    return batch.next - first;
}

/* The DC target that may take PACKET on a fast path, or NULL. */
TW_INLINE struct sn_mlx5_qp *find_fast_target(struct sn_port *port, const struct sn_packet *packet,
                                              const uint8_t *data)
{
    struct sn_mlx5_qp *qp = sn_qp_find(&sn_mlx5_of(port)->qps, packet->target);

    return tw_likely(data && packet->length >= sizeof(struct ibv_tmh)) && tw_likely(qp) &&
                   tw_likely(qp->fast_paths & SN_MLX5_FAST_RECEIVES) &&
                   (tw_likely(data[0] == IBV_TMH_EAGER) || data[0] == IBV_TMH_NO_TAG)
               ? qp
               : NULL;
}

TW_INLINE bool may_match(const struct sn_mlx5_qp *qp, const uint8_t *data)
{
    return data[0] == IBV_TMH_EAGER && !sn_taglist_is_empty(&qp->attr.rq->list);
}
