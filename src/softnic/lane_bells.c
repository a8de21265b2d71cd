/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the lanes with news, on a port that has too many to poll. */

#include "softnic/lane.h"

#include <limits.h>

/* Cache lines for the home cells, the positions, and the data of a message or two. */
#define HOME_LINES 16

static void prefetch_home(const struct sn_lane *lane)
{
#pragma GCC unroll 16
    for (size_t line = 0; line < HOME_LINES; line++)
        __builtin_prefetch((const char *)&lane->cells[SN_FIRST_HOME_CELL] + line * TW_CACHE_LINE);
}

/*
 * These lanes are probably out of the caches and the TLB. Prefetching them all lets the misses
 * overlap.
 */
static void answer(struct sn_port *port, const uint16_t *rung, unsigned count)
{
    struct sn_header *header = port->inbox.header;

    for (unsigned i = 0; i < count; i++)
        prefetch_home(&header->lanes[rung[i]]);
    for (unsigned i = 0; i < count; i++) {
        sn_lane_receive(port, &header->lanes[rung[i]]);
        if (sn_lane_has_news(&header->lanes[rung[i]]))
            atomic_store_explicit(&header->bells[rung[i]], true, memory_order_relaxed);
    }
}

/*
 * A sender that missed the flag has its packet visible after the fence, so every lane is then read
 * once.
 */
TW_COLD static void ask_for_bells(struct sn_port *port)
{
    struct sn_header *header = port->inbox.header;

    atomic_store(&header->wants_bells, true);
    sn_fence_all_ports();
    for (uint32_t i = 0, used = atomic_load(&header->lanes_used); i < used; i++)
        atomic_store(&header->bells[i], true);
}

TW_NOINLINE void sn_lanes_answer_bells(struct sn_port *port)
{
    const uint32_t used = sn_inbox_lanes_used(&port->inbox);
    struct sn_header *header = port->inbox.header;
    uint16_t rung[SN_MAX_LANES];
    unsigned count = 0;

    if (tw_unlikely(!atomic_load_explicit(&header->wants_bells, memory_order_relaxed)))
        ask_for_bells(port);
    for (uint32_t first = 0; first < used; first += sizeof(uint64_t)) {
        uint64_t *word = (uint64_t *)&header->bells[first];

        if (!__atomic_load_n(word, __ATOMIC_RELAXED))
            continue;
        /* Sequentially consistent, so that a packet which this visit misses leaves its bell set. */
        for (uint64_t set = le64toh(__atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST)); set;
             set &= set - 1)
            rung[count++] = first + __builtin_ctzll(set) / CHAR_BIT;
    }
    /* A sender may have claimed a new lane and rung its bell meanwhile. */
    while (count > 0 && tw_unlikely(rung[count - 1] >= used))
        atomic_store_explicit(&header->bells[rung[--count]], true, memory_order_relaxed);
    answer(port, rung, count);
}
