/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the lanes with news, on a port that has too many to poll. */

#include "softnic/lane.h"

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
