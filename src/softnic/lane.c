/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes packets off a lane, in order, and hands them to the responder or the model. */

#include "softnic/lane.h"

#include "softnic/offer.h"
#include "softnic/push.h"
#include "softnic/respond.h"

/*
 * The most that one step takes from a lane. Small shares let credits return while the sender still
 * has work. So a longer message goes alone, and a request for credits does not wait for its copy.
 */
#define PACKETS_PER_VISIT 32
#define BYTES_PER_VISIT   4096

/*
 * After so many visits under the lock the port is evidently polling again. It then ends assistance
 * to get its fast path back, though the next sender to assist must pay for a fence.
 */
#define LOCKED_VISITS_PER_LANE 4

TW_COLD void sn_lane_wake_sleeper(struct sn_port *port, struct sn_lane *lane)
{
    struct tw_error error;
    const struct sn_header *header = port->inbox.header;
    const uint64_t owner = atomic_load(&header->owners[lane - header->lanes]);
    struct sn_peer *sender =
        owner && owner != SN_LANE_LEFT ? sn_peer_get(port, sn_identity_node(owner), &error) : NULL;

    atomic_store(&lane->sender_sleeps, false);
    if (sender) {
        sn_inbox_wake(sender->inbox.header);
        sn_peer_put(sender);
    }
}

/* Reports the entries that the sender filled from packets up to POSITION. */
TW_COLD static void report_filled(struct sn_port *port, struct sn_lane *lane, uint32_t position)
{
    const struct sn_taglist *list = &port->shared_list;

    if (!atomic_load(&lane->is_formatted))
        return;
    while (lane->first_filled < list->slots) {
        const uint16_t slot = lane->first_filled;

        if (sn_is_before(position, list->matches[slot].position))
            return;
        lane->first_filled = list->matches[slot].next_filled;
        port->model->report_filled(port, slot);
        port->worked = true;
    }
    lane->first_filled = SN_NO_SLOT;
}

TW_INLINE void mark_consumed(struct sn_port *port, struct sn_lane *lane, uint64_t consumed)
{
    port->worked = port->has_received = true;
    sn_lane_consume(port, lane, consumed);
}

TW_INLINE enum sn_status receive_one(struct sn_port *port, struct sn_lane *lane,
                                     struct sn_packet *packet, uint32_t position)
{
    const void *data = sn_packet_data(lane, packet);

    if (tw_likely(data && sn_packet_is_whole_send(packet)))
        return port->model->receive(port, packet, data, packet->length);
    return sn_respond(port, lane - port->inbox.header->lanes, packet, position);
}

/* Returns how many packets the fast path has taken, from FIRST on. */
TW_INLINE unsigned receive_run(struct sn_port *port, struct sn_lane *lane, struct sn_packet *first,
                               unsigned most, const struct sn_fast_path *fast_path)
{
    const unsigned taken =
        sn_packet_is_small_send(first) ? fast_path->receive_batch(port, first, most) : 0;

    if (taken > 0 || !sn_packet_is_whole_send(first))
        return taken;
    return fast_path->receive_long(port, lane, first,
                                   tw_min(most, 1 + BYTES_PER_VISIT / (first->length + 1)));
}

/* FAST_PATH is NULL unless it may be used. */
TW_NOINLINE static void receive_packets(struct sn_port *port, struct sn_lane *lane,
                                        const struct sn_fast_path *fast_path)
{
    const uint64_t start = sn_lane_head(lane);
    uint64_t consumed = start;

    lane->polled_bytes = 0;
    for (;;) {
        if (tw_unlikely(lane->first_filled != SN_NO_SLOT))
            report_filled(port, lane, consumed);

        struct sn_packet *packet = sn_lane_packet(lane, consumed);
        const uint32_t left = PACKETS_PER_VISIT - ((uint32_t)consumed - (uint32_t)start);
        unsigned taken = 0;

        if (!packet || left == 0 ||
            (consumed != start &&
             (uint32_t)((consumed >> 32) - (start >> 32)) + packet->length > BYTES_PER_VISIT))
            break;
        if (fast_path && lane->first_filled == SN_NO_SLOT)
            taken = receive_run(port, lane, packet, tw_min(left, lane->cells + SN_CELLS - packet),
                                fast_path);
        if (taken > 0)
            consumed =
                sn_packet_skip(packet + taken - 1, sn_positions_skip_cells(consumed, taken - 1));
        else if (receive_one(port, lane, packet, consumed) != SN_AGAIN)
            consumed = sn_packet_skip(packet, consumed);
        else
            break;
    }
    if (consumed != start)
        mark_consumed(port, lane, consumed);
}

/*
 * The fast path for one message. It does not look for a second: the sender's core may hold the next
 * cell, and a reply would wait for that line to cross.
 */
TW_INLINE bool receive_single(struct sn_port *port, struct sn_lane *lane,
                              const struct sn_fast_path *fast_path)
{
    const uint64_t consumed = sn_lane_head(lane);
    struct sn_packet *packet = sn_lane_packet(lane, consumed);

    if (tw_unlikely(!packet || lane->first_filled != SN_NO_SLOT))
        return false;
    sn_lane_fetch_data(lane, packet);
    if (!receive_run(port, lane, packet, 1, fast_path))
        return false;
    mark_consumed(port, lane, sn_packet_skip(packet, consumed));
    return true;
}

void sn_lanes_expect_no_data(struct sn_port *port)
{
    const uint32_t used = tw_min(sn_inbox_lanes_used(&port->inbox), SN_MOST_POLLED_LANES);

    for (uint32_t i = 0; i < used; i++)
        if (port->inbox.header->lanes[i].polled_bytes > 0) /* the sender reads this line too */
            port->inbox.header->lanes[i].polled_bytes = 0;
}

TW_NOINLINE static void answer_call(struct sn_port *port, struct sn_lane *lane)
{
    atomic_store_explicit(&lane->calls_answered,
                          atomic_load_explicit(&lane->calls, memory_order_acquire),
                          memory_order_relaxed);
    sn_offers_accept(port, lane);
    sn_push_begin(port, lane - port->inbox.header->lanes);
    if (tw_unlikely(atomic_load_explicit(&lane->sample_length, memory_order_relaxed)))
        sn_stores_read_samples(port, lane);
}

void sn_lane_receive(struct sn_port *port, struct sn_lane *lane)
{
    struct sn_header *header = port->inbox.header;

    if (tw_unlikely(sn_lane_is_called(lane)))
        answer_call(port, lane);
    if (sn_lanes_begin_receiving(header)) {
        const struct sn_fast_path *fast_path = port->model->fast_path;

        if (!fast_path || port->is_streaming || !receive_single(port, lane, fast_path))
            receive_packets(port, lane, fast_path);
    } else if (sn_lane_try_lock(lane, SN_LOCKED_BY_TARGET)) {
        receive_packets(port, lane, NULL);
        sn_lane_unlock(lane);
        if (++port->locked_visits >= LOCKED_VISITS_PER_LANE * atomic_load(&header->lanes_used))
            sn_lanes_end_assistance(port);
    } else {
        /* The sender that holds the lock raises lane->calls when it lets go. */
        atomic_store_explicit(&lane->target_is_back, true, memory_order_relaxed);
    }
    sn_lanes_end_receiving(header);
}
