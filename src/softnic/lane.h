/* SPDX-License-Identifier: BSD-3-Clause */
/* The receiving end of a port's lanes. */
#pragma once

#include "softnic/port.h"

/* A poll that fetched more would take lines away while the sender is still filling them. */
#define SN_MOST_POLLED_BYTES 512

void sn_lane_receive(struct sn_port *port, struct sn_lane *lane);

/* Spares the polls of a port that has gone quiet the prefetches of sn_lane_poll. */
void sn_lanes_expect_no_data(struct sn_port *port);

/* Receives from each lane whose bell is set. */
void sn_lanes_answer_bells(struct sn_port *port);

/* Goes back to receiving without locks, unless a sender is assisting now. */
void sn_lanes_end_assistance(struct sn_port *port);
/* Frees whatever dead senders hold in the lanes, and then does as sn_lanes_end_assistance. */
void sn_lanes_audit(struct sn_port *port);

void sn_lane_wake_sleeper(struct sn_port *port, struct sn_lane *lane);

/* Call this after each store that the lane's sender may be waiting for. */
TW_INLINE void sn_lane_wake_sender(struct sn_port *port, struct sn_lane *lane)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (tw_unlikely(atomic_load_explicit(&lane->sender_sleeps, memory_order_relaxed)))
        sn_lane_wake_sleeper(port, lane);
}

/* It fits its cell, and has no flags. */
TW_INLINE bool sn_packet_is_small_send(const struct sn_packet *packet)
{
    return packet->kind == SN_OP_SEND && packet->length <= SN_PACKET_INLINE;
}

/* It takes one packet, and needs no answer. */
TW_INLINE bool sn_packet_is_whole_send(const struct sn_packet *packet)
{
    return (packet->kind & (SN_OP_MASK | SN_FRAGMENT | SN_ACKNOWLEDGE)) == SN_OP_SEND;
}

TW_INLINE uint64_t sn_lane_head(const struct sn_lane *lane)
{
    return atomic_load_explicit(&lane->consumed, memory_order_relaxed);
}

TW_INLINE void sn_lane_consume(struct sn_port *port, struct sn_lane *lane, uint64_t head)
{
    atomic_store_explicit(&lane->consumed, head, memory_order_release);
    sn_lane_wake_sender(port, lane);
}

/* Tells senders that the port is receiving. True if none of them may be assisting. */
TW_INLINE bool sn_lanes_begin_receiving(struct sn_header *header)
{
    atomic_store_explicit(&header->receiving, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* a sender that asks to assist supplies the fence */
    return tw_likely(atomic_load_explicit(&header->assistance, memory_order_relaxed) ==
                     SN_ASSISTANCE_NONE);
}

TW_INLINE void sn_lanes_end_receiving(struct sn_header *header)
{
    atomic_store_explicit(&header->receiving, false, memory_order_release);
}

TW_INLINE bool sn_lane_try_lock(struct sn_lane *lane, uint64_t holder)
{
    uint64_t unlocked = 0;

    /*
     * Sequentially consistent, because a sender must read the target's assistance state after this.
     */
    return atomic_compare_exchange_strong(&lane->lock, &unlocked, holder);
}

TW_INLINE void sn_lane_unlock(struct sn_lane *lane)
{
    atomic_store_explicit(&lane->lock, 0, memory_order_release);
}

TW_INLINE bool sn_lane_is_called(const struct sn_lane *lane)
{
    return atomic_load_explicit(&lane->calls, memory_order_relaxed) !=
           atomic_load_explicit(&lane->calls_answered, memory_order_relaxed);
}

TW_INLINE bool sn_lane_has_news(struct sn_lane *lane)
{
    return sn_lane_is_called(lane) || sn_lane_packet(lane, sn_lane_head(lane));
}

TW_INLINE void sn_lane_prefetch_data(struct sn_lane *lane, uint32_t position, size_t bytes)
{
    const uint8_t *line = sn_lane_data(lane, position);

    for (const uint8_t *end = line + bytes; line < end; line += TW_CACHE_LINE)
        __builtin_prefetch(line);
}

/*
 * For a packet that is taken alone. Its lines cross all at once, and while its header is matched.
 * Later polls expect as much data again.
 */
TW_INLINE void sn_lane_fetch_data(struct sn_lane *lane, const struct sn_packet *packet)
{
    const uint32_t bytes = packet->kind & SN_EXTENDED ? packet->length : 0;

    if (bytes > lane->polled_bytes)
        sn_lane_prefetch_data(lane, packet->data_position, tw_min(bytes, SN_LONG_COPY));
    lane->polled_bytes = bytes <= SN_MOST_POLLED_BYTES ? bytes : 0;
}

/*
 * The packet at the head, or NULL. The data of a message crosses with its cell, and not after it.
 */
TW_INLINE struct sn_packet *sn_lane_poll(struct sn_lane *lane)
{
    const uint64_t head = sn_lane_head(lane);

    if (tw_unlikely(lane->polled_bytes > 0))
        sn_lane_prefetch_data(lane, head >> 32, lane->polled_bytes);
    return sn_lane_packet(lane, head);
}

TW_INLINE void sn_lanes_poll(struct sn_port *port)
{
    struct sn_header *header = port->inbox.header;
    const uint32_t used = atomic_load_explicit(&header->lanes_used, memory_order_relaxed);

    if (tw_unlikely(used > SN_MOST_POLLED_LANES)) {
        sn_lanes_answer_bells(port);
        return;
    }
    for (struct sn_lane *lane = header->lanes; lane < header->lanes + used; lane++)
        if (sn_lane_has_news(lane))
            sn_lane_receive(port, lane);
}
