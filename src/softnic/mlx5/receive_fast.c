/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The fast paths of a receive. They take eager and untagged messages, for a DC target whose list no
 * sender is matching against. At anything else they stop before they have changed anything, and the
 * general path takes the message.
 */

#include "softnic/mlx5/arrival.h"
#include "softnic/step.h"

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

    do
        fill_wqe(arrival, TW_MLX5_TM_NO_TAG - is_tagged);
    while (batch_continues(batch, arrival));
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

/* For a whole send: whether it suits SN_MLX5_FAST_PLAIN. */
TW_INLINE bool is_plain(const struct sn_packet *packet)
{
    return !(packet->kind & (SN_IMMEDIATE | SN_SOLICITED)) && packet->length > SN_MLX5_CQE_DATA;
}

/* Compiles receive_fast for one path and outcome. Apart, each loads only what it needs. */
#define FAST_BATCH(name, ...)                                                                      \
    TW_NOINLINE TW_FLATTEN static unsigned name(struct sn_mlx5_qp *qp, struct sn_lane *lane,       \
                                                struct sn_packet *first, unsigned most,            \
                                                TW_UNUSED const uint8_t *data)                     \
    {                                                                                              \
        return receive_fast(qp, lane, first, most, __VA_ARGS__);                                   \
    }

FAST_BATCH(deliver_cells, first->bytes, SN_MLX5_FAST_BATCH, false)
FAST_BATCH(match_cells, first->bytes, SN_MLX5_FAST_BATCH, true)
FAST_BATCH(deliver_any, data, SN_MLX5_FAST, false)
FAST_BATCH(deliver_plain_batch, data, SN_MLX5_FAST_PLAIN, false)
FAST_BATCH(match_any, data, SN_MLX5_FAST, true)

static unsigned receive_batch(struct sn_port *port, struct sn_packet *first, unsigned most)
{
    struct sn_mlx5_qp *qp = find_fast_target(port, first, first->bytes);

    if (tw_unlikely(!qp))
        return 0;
    return (may_match(qp, first->bytes) ? match_cells : deliver_cells)(qp, NULL, first, most, NULL);
}

static unsigned receive_long(struct sn_port *port, struct sn_lane *lane, struct sn_packet *first,
                             unsigned most)
{
    const uint8_t *data = sn_packet_data(lane, first);
    struct sn_mlx5_qp *qp = find_fast_target(port, first, data);

    if (tw_unlikely(!qp))
        return 0;
    if (may_match(qp, data))
        return match_any(qp, lane, first, most, data);
    return (is_plain(first) ? deliver_plain_batch : deliver_any)(qp, lane, first, most, data);
}

/* The same for the one packet of a short step, which goes on by OTHERWISE if that is left. */
#define FAST_STEP(name, path, matches, otherwise)                                                  \
    TW_NOINLINE TW_FLATTEN static bool name(struct sn_port *port, struct sn_lane *lane,            \
                                            struct sn_packet *packet, struct sn_mlx5_qp *qp,       \
                                            const uint8_t *data)                                   \
    {                                                                                              \
        const bool is_small = (path) == SN_MLX5_FAST_SMALL;                                        \
                                                                                                   \
        data = is_small ? packet->bytes : data;                                                    \
        if (tw_unlikely(!receive_fast(qp, lane, packet, 1, data, path, matches)))                  \
            return otherwise;                                                                      \
        return sn_step_take_packet(port, lane,                                                     \
                                   is_small ? sn_positions_skip_cells(sn_lane_head(lane), 1)       \
                                            : sn_packet_skip(packet, sn_lane_head(lane)));         \
    }

FAST_STEP(deliver_one, SN_MLX5_FAST, false, sn_step_leave_packet(port))
FAST_STEP(match_one, SN_MLX5_FAST, true, sn_step_leave_packet(port))
FAST_STEP(deliver_plain, SN_MLX5_FAST_PLAIN, false, sn_step_leave_packet(port))
FAST_STEP(deliver_small, SN_MLX5_FAST_SMALL, false, sn_step_leave_packet(port))
FAST_STEP(match_small, SN_MLX5_FAST_SMALL, true, match_one(port, lane, packet, qp, data))

TW_INLINE bool step_for_send(struct sn_port *port, struct sn_lane *lane, struct sn_packet *packet,
                             const uint8_t *data, bool is_small)
{
    struct sn_mlx5_qp *qp = find_fast_target(port, packet, data);

    if (tw_unlikely(!qp))
        return sn_step_leave_packet(port);
    if (may_match(qp, data))
        return (is_small ? match_small : match_one)(port, lane, packet, qp, data);
    if (is_small && tw_likely(packet->length <= SN_MLX5_CQE_DATA))
        return deliver_small(port, lane, packet, qp, data);
    if (is_small || tw_likely(is_plain(packet)))
        return deliver_plain(port, lane, packet, qp, data);
    return deliver_one(port, lane, packet, qp, data);
}

static bool step_for_packet(struct sn_port *port, struct sn_lane *lane, struct sn_packet *packet)
{
    if (tw_likely(sn_packet_is_small_send(packet))) {
        lane->polled_bytes = 0;
        return step_for_send(port, lane, packet, packet->bytes, true);
    }
    if (tw_unlikely(!sn_packet_is_whole_send(packet)))
        return sn_step_leave_packet(port);
    sn_lane_fetch_data(lane, packet);
    return step_for_send(port, lane, packet, sn_packet_data(lane, packet), false);
}

bool sn_mlx5_receive_loopback(struct sn_port *port, struct sn_packet *packet, const uint8_t *header)
{
    struct sn_mlx5_qp *qp = find_fast_target(port, packet, header);
    const bool has_received =
        sn_lanes_begin_receiving(port->inbox.header) && qp &&
        (may_match(qp, header)
             ? receive_fast(qp, NULL, packet, 1, header, SN_MLX5_FAST_LOOPBACK, true)
             : receive_fast(qp, NULL, packet, 1, header, SN_MLX5_FAST_LOOPBACK, false));

    sn_lanes_end_receiving(port->inbox.header);
    return has_received;
}

const struct sn_fast_path sn_mlx5_fast_path = {step_for_packet, receive_batch, receive_long};
