/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes packets off a lane, in order, and hands them to the responder or the model. */

#include "softnic/lane.h"

#include "softnic/assist.h"
#include "softnic/push.h"
#include "softnic/respond.h"

/* One sender's share of a step. */
#define PACKETS_PER_VISIT 16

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

TW_INLINE enum sn_status receive_packet(struct sn_port *port, uint32_t index,
                                        struct sn_packet *packet, uint32_t position)
{
    struct sn_lane *lane = &port->segment.header->lanes[index];
    const void *data = sn_packet_data(lane, packet);

    if (tw_likely(data &&
                  (packet->kind & (SN_OP_MASK | SN_FRAGMENT | SN_ACKNOWLEDGE)) == SN_OP_SEND))
        return port->model->receive(port, packet, data, packet->length);
    return sn_respond(port, index, packet, position);
}

void sn_lane_receive(struct sn_port *port, uint32_t index)
{
    struct sn_lane *lane = &port->segment.header->lanes[index];

    if (tw_unlikely(atomic_load_explicit(&lane->attention, memory_order_relaxed))) {
        atomic_exchange(&lane->attention, false);
        sn_push_begin(port, index);
    }
    /* A sender that holds the lock asks for attention when it lets go. */
    if (!sn_lane_try_lock(lane, SN_LOCKED_BY_TARGET))
        return;

    uint64_t consumed = atomic_load_explicit(&lane->consumed, memory_order_relaxed);
    for (unsigned taken = 0;; taken++) {
        if (tw_unlikely(lane->first_filled != SN_NO_SLOT))
            report_filled(port, lane, consumed);

        struct sn_packet *packet =
            taken < PACKETS_PER_VISIT ? sn_lane_packet(lane, consumed) : NULL;
        if (!packet || receive_packet(port, index, packet, consumed) == SN_AGAIN)
            break;
        consumed = sn_packet_skip(packet, consumed);
        port->worked = true;
    }
    atomic_store_explicit(&lane->consumed, consumed, memory_order_release);
    sn_lane_unlock(lane);
    if (port->worked)
        sn_lane_wake_sender(port, lane);
}

static void audit(struct sn_port *port, uint32_t index)
{
    struct sn_lane *lane = &port->segment.header->lanes[index];
    const uint64_t holder = atomic_load(&lane->lock);
    const uint64_t owner = atomic_load(&lane->owner);

    /* It may have let go, and a new owner taken the lock, while its fate was looked up. */
    if (holder != 0 && !sn_identity_is_live(port, holder) && atomic_load(&lane->lock) == holder) {
        sn_assist_recover(port, index);
        atomic_store(&lane->attention, true);
        sn_lane_unlock(lane);
        port->worked = true;
    }
    if (sn_push_holds_window(port, lane) && (owner == 0 || !sn_identity_is_live(port, owner)))
        sn_push_abandon(port, index);
}

void sn_lanes_audit(struct sn_port *port)
{
    const uint32_t used = atomic_load(&port->segment.header->lanes_used);

    for (uint32_t i = 0; i < used; i++)
        audit(port, i);
}
