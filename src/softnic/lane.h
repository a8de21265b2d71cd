/* SPDX-License-Identifier: BSD-3-Clause */
/* The receiving end of a port's lanes. */
#pragma once

#include "softnic/port.h"

void sn_lane_receive(struct sn_port *port, struct sn_lane *lane);
/* Its fast path, for one message. False if it has taken none. */
bool sn_lane_receive_single(struct sn_port *port, struct sn_lane *lane);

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
    return sn_lane_is_called(lane) ||
           sn_lane_packet(lane, atomic_load_explicit(&lane->consumed, memory_order_relaxed));
}

TW_INLINE void sn_lane_prefetch_data(struct sn_lane *lane, uint32_t position, size_t bytes)
{
    const uint8_t *line = sn_lane_data(lane, position);

    for (const uint8_t *end = line + bytes; line < end; line += TW_CACHE_LINE)
        __builtin_prefetch(line);
}

/* For a lane that is polled: the data of a message then crosses with its cell, and not after it. */
TW_INLINE bool sn_lane_poll(struct sn_lane *lane)
{
    const uint64_t consumed = atomic_load_explicit(&lane->consumed, memory_order_relaxed);

    if (lane->polled_bytes > 0)
        sn_lane_prefetch_data(lane, consumed >> 32, lane->polled_bytes);
    return sn_lane_packet(lane, consumed) || sn_lane_is_called(lane);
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
