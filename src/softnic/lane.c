/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes packets off a lane, in order, and hands them to the responder or the model. */

#include "softnic/lane.h"

#include "softnic/assist.h"
#include "softnic/push.h"
#include "softnic/respond.h"

/* One sender's share of a step. A small one lets its credits return while the lane still has work.
 */
#define PACKETS_PER_VISIT 32
#define BYTES_PER_VISIT   4096

TW_COLD void sn_lane_wake_sleeper(struct sn_port *port, struct sn_lane *lane)
{
    struct tw_error error;
    const uint64_t owner = atomic_load(&lane->owner);
    struct sn_peer *sender = owner ? sn_peer_get(port, sn_identity_node(owner), &error) : NULL;

    atomic_store(&lane->sender_sleeps, false);
    if (sender) {
        sn_segment_wake(sender->segment.header);
        sn_peer_put(sender);
    }
}

/* Reports the entries that the sender filled from packets up to POSITION. */
TW_COLD static void report_filled(struct sn_port *port, struct sn_lane *lane, uint32_t position)
{
    const struct sn_taglist *list = &port->shared_list;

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

TW_INLINE bool is_small_send(const struct sn_packet *packet)
{
    return packet->kind == SN_OP_SEND && packet->length <= SN_PACKET_INLINE;
}

TW_INLINE void mark_consumed(struct sn_port *port, struct sn_lane *lane, uint64_t consumed)
{
    port->worked = true;
    atomic_store_explicit(&lane->consumed, consumed, memory_order_release);
    sn_lane_wake_sender(port, lane);
}

TW_INLINE enum sn_status receive_one(struct sn_port *port, struct sn_lane *lane,
                                     struct sn_packet *packet, uint32_t position)
{
    const void *data = sn_packet_data(lane, packet);

    if (tw_likely(data &&
                  (packet->kind & (SN_OP_MASK | SN_FRAGMENT | SN_ACKNOWLEDGE)) == SN_OP_SEND))
        return port->model->receive(port, packet, data, packet->length);
    return sn_respond(port, lane - port->segment.header->lanes, packet, position);
}

/* WAYS is NULL unless they may be used. */
TW_NOINLINE static void receive_packets(struct sn_port *port, struct sn_lane *lane,
                                        const struct sn_short_ways *ways)
{
    const uint64_t start = atomic_load_explicit(&lane->consumed, memory_order_relaxed);
    uint64_t consumed = start;

    for (;;) {
        if (tw_unlikely(lane->first_filled != SN_NO_SLOT))
            report_filled(port, lane, consumed);

        struct sn_packet *packet = sn_lane_packet(lane, consumed);
        const uint32_t left = PACKETS_PER_VISIT - ((uint32_t)consumed - (uint32_t)start);
        unsigned run = 0;

        if (!packet || left == 0 || (uint32_t)((consumed >> 32) - (start >> 32)) >= BYTES_PER_VISIT)
            break;
        if (ways && is_small_send(packet) && lane->first_filled == SN_NO_SLOT)
            run = ways->receive_run(port, packet, tw_min(left, lane->cells + SN_CELLS - packet));
        if (run > 0)
            consumed = sn_positions_skip_cells(consumed, run);
        else if (receive_one(port, lane, packet, consumed) != SN_AGAIN)
            consumed = sn_packet_skip(packet, consumed);
        else
            break;
    }
    if (consumed != start)
        mark_consumed(port, lane, consumed);
}

/* Takes a long message, or a small one that nothing follows, if it is a plain one. */
TW_INLINE bool receive_lone(struct sn_port *port, struct sn_lane *lane,
                            const struct sn_short_ways *ways)
{
    const uint64_t consumed = atomic_load_explicit(&lane->consumed, memory_order_relaxed);
    struct sn_packet *packet = sn_lane_packet(lane, consumed);

    if (tw_unlikely(!packet || lane->first_filled != SN_NO_SLOT))
        return false;
    if (tw_likely(is_small_send(packet))) {
        if (sn_lane_packet(lane, consumed + 1) || !ways->receive_small(port, packet))
            return false;
        mark_consumed(port, lane, sn_positions_skip_cells(consumed, 1));
        return true;
    }
    const void *data = sn_packet_data(lane, packet);

    if (packet->kind != (SN_OP_SEND | SN_EXTENDED) || !data ||
        !ways->receive_long(port, packet, data))
        return false;
    mark_consumed(port, lane, sn_packet_skip(packet, consumed));
    return true;
}

TW_NOINLINE static void attend(struct sn_port *port, struct sn_lane *lane)
{
    lane->calls_answered = atomic_load_explicit(&lane->calls, memory_order_acquire);
    sn_push_begin(port, lane - port->segment.header->lanes);
}

TW_NOINLINE void sn_lane_receive(struct sn_port *port, struct sn_lane *lane)
{
    struct sn_header *header = port->segment.header;

    if (tw_unlikely(sn_lane_is_called(lane)))
        attend(port, lane);

    atomic_store_explicit(&header->receiving, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* a sender that asks to assist supplies the fence */
    if (tw_likely(atomic_load_explicit(&header->assistance, memory_order_relaxed) ==
                  SN_ASSISTANCE_NONE)) {
        const struct sn_short_ways *ways = port->model->short_ways;

        if (!ways || !receive_lone(port, lane, ways))
            receive_packets(port, lane, ways);
    } else if (sn_lane_try_lock(lane, SN_LOCKED_BY_TARGET)) {
        receive_packets(port, lane, NULL);
        sn_lane_unlock(lane);
    } else {
        /* A sender that holds the lock calls when it lets go. */
        atomic_store_explicit(&lane->target_is_back, true, memory_order_relaxed);
    }
    atomic_store_explicit(&header->receiving, false, memory_order_release);
}

/* A rung lane is likely to be out of the caches and the TLB. Misses that start together overlap. */
static void answer(struct sn_port *port, const uint16_t *rung, unsigned count)
{
    struct sn_header *header = port->segment.header;

    for (unsigned i = 0; i < count; i++) {
        struct sn_lane *lane = &header->lanes[rung[i]];

        sn_lane_prefetch(lane, atomic_load_explicit(&lane->consumed, memory_order_relaxed));
    }
    for (unsigned i = 0; i < count; i++) {
        sn_lane_receive(port, &header->lanes[rung[i]]);
        if (sn_lane_has_news(&header->lanes[rung[i]]))
            atomic_store_explicit(&header->bells[rung[i]], true, memory_order_relaxed);
    }
}

/* After the fence a sender sees the flag, or its news is there to be found. */
TW_COLD static void ask_for_bells(struct sn_header *header)
{
    atomic_store(&header->wants_bells, true);
    sn_fence_all_ports();
    for (uint32_t i = 0, used = atomic_load(&header->lanes_used); i < used; i++)
        atomic_store(&header->bells[i], true);
}

TW_NOINLINE void sn_lanes_answer_bells(struct sn_port *port, uint32_t used)
{
    struct sn_header *header = port->segment.header;
    uint16_t rung[SN_MAX_LANES];
    unsigned count = 0;

    if (tw_unlikely(!atomic_load_explicit(&header->wants_bells, memory_order_relaxed)))
        ask_for_bells(header);
    for (uint32_t first = 0; first < used; first += sizeof(uint64_t)) {
        if (!__atomic_load_n((const uint64_t *)&header->bells[first], __ATOMIC_RELAXED))
            continue;
        /* With full order, so that news which this visit misses leaves a bell set. */
        for (uint32_t i = first; i < tw_min(first + sizeof(uint64_t), used); i++)
            if (atomic_load_explicit(&header->bells[i], memory_order_relaxed) &&
                atomic_exchange(&header->bells[i], false))
                rung[count++] = i;
    }
    answer(port, rung, count);
}

/* A sender takes its lane's lock before it looks at the state, so it sees NONE or is seen here. */
static void end_assistance(struct sn_header *header)
{
    if (atomic_load(&header->assistance) == SN_ASSISTANCE_NONE)
        return;
    const uint8_t before = atomic_exchange(&header->assistance, SN_ASSISTANCE_NONE);
    const uint32_t used = atomic_load(&header->lanes_used);

    for (uint32_t i = 0; i < used; i++)
        if (atomic_load(&header->lanes[i].lock) != 0)
            atomic_compare_exchange_strong(&header->assistance, &(uint8_t){SN_ASSISTANCE_NONE},
                                           before);
}

static void audit(struct sn_port *port, uint32_t index)
{
    struct sn_lane *lane = &port->segment.header->lanes[index];
    const uint64_t holder = atomic_load(&lane->lock);
    const uint64_t owner = atomic_load(&lane->owner);

    /* It may have let go, and a new owner taken the lock, while its fate was looked up. */
    if (holder != 0 && !sn_identity_is_live(port, holder) && atomic_load(&lane->lock) == holder) {
        sn_assist_recover(port, index);
        sn_lane_unlock(lane);
        port->worked = true;
    }
    if (sn_push_holds_window(port, lane) && (owner == 0 || !sn_identity_is_live(port, owner)))
        sn_push_abandon(port, index);
}

/* A sender may have died between its news and the call or the bell that tells of it. */
static void call_for_sender(struct sn_port *port, uint32_t index)
{
    struct sn_header *header = port->segment.header;
    struct sn_lane *lane = &header->lanes[index];

    if (atomic_load(&lane->lock) == 0 && lane->first_filled != SN_NO_SLOT)
        lane->calls_answered = atomic_load(&lane->calls) - 1;
    if (sn_lane_has_news(lane))
        atomic_store(&header->bells[index], true);
}

void sn_lanes_audit(struct sn_port *port)
{
    const uint32_t used = atomic_load(&port->segment.header->lanes_used);

    for (uint32_t i = 0; i < used; i++)
        audit(port, i);
    end_assistance(port->segment.header);
    for (uint32_t i = 0; i < used; i++)
        call_for_sender(port, i);
}
