/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds room in a lane, and keeps light traffic to a few of its pages. */

#include "softnic/copy.h"
#include "softnic/port.h"

static bool prefers_home(const struct sn_link *link)
{
    return atomic_load_explicit(&link->header->wants_bells, memory_order_relaxed);
}

/*
 * Starts the data ring of an empty lane afresh. The sender may write the head here, because the
 * target moves it only past a packet.
 */
static void rewind_data(struct sn_link *link)
{
    link->data_tail = tw_align_up(link->data_tail, SN_DATA_SIZE);
    link->consumed = (uint64_t)link->data_tail << 32 | link->tail;
    atomic_store_explicit(&link->lane->consumed, link->consumed, memory_order_release);
}

/*
 * If the lane is empty, moves its head and tail to the next home. The old stamps are cleared, since
 * a cell that is always skipped would look written again after 128 laps.
 */
static void return_home(struct sn_link *link)
{
    if ((uint32_t)link->consumed != link->tail)
        return;
    for (uint32_t position = link->first_stamped; position != link->tail; position++)
        atomic_store_explicit(&sn_lane_cell(link->lane, position)->stamp, 0, memory_order_relaxed);

    link->tail = tw_align_up(link->tail + SN_HOME_CELLS + 1, SN_CELLS) - SN_HOME_CELLS;
    link->first_stamped = link->urgent_until = link->tail;
    rewind_data(link);
}

TW_NOINLINE bool sn_link_find_room(struct sn_link *link)
{
    uint32_t most = SN_CELLS;

    if (link->peer->gone)
        return false;
    sn_link_refresh(link);
    if (link->tail - link->first_stamped > SN_CELLS)
        link->first_stamped = link->tail - SN_CELLS;
    if (prefers_home(link)) {
        return_home(link);
        /*
         * Stop before the last home cell, or the target would poll the first cell of another page.
         */
        most = SN_HOME_CELLS - (link->tail + 1) % SN_HOME_CELLS;
    }
    link->limit = link->tail + tw_min(most, (uint32_t)link->consumed + SN_CELLS - link->tail);
    return link->limit != link->tail;
}

static bool has_data_room(const struct sn_link *link, uint32_t end)
{
    return end - (uint32_t)(link->consumed >> 32) <= SN_DATA_SIZE;
}

bool sn_link_has_sure_room(struct sn_link *link)
{
    return !sn_link_has_unconsumed(link, link->tail) ||
           (link->tail - (uint32_t)link->consumed <= SN_FIN_CELLS &&
            has_data_room(link, link->data_tail + SN_USUAL_DATA_SIZE));
}

/*
 * A port that has worked since its last step is in a burst. The lane is then seldom empty, and each
 * look would take the head's cache line from the target.
 */
static bool should_rewind(struct sn_link *link)
{
    return link->data_tail % SN_DATA_SIZE >= SN_USUAL_DATA_SIZE && !link->peer->port->worked &&
           !sn_link_has_unconsumed(link, link->tail);
}

static bool reaches_new_page(const struct sn_link *link, uint32_t size)
{
    const uint32_t used = link->data_tail % SN_DATA_SIZE;

    return used > 0 && (offsetof(struct sn_lane, data) + used - 1) % SN_PAGE + size >= SN_PAGE;
}

struct sn_room sn_link_reserve_extended(struct sn_link *link, uint32_t length)
{
    const uint32_t size = tw_align_up(length, TW_CACHE_LINE);

    if (tw_unlikely(prefers_home(link)) && reaches_new_page(link, size))
        link->limit = link->tail;

    struct sn_packet *packet = sn_link_reserve(link);

    if (packet && tw_unlikely(should_rewind(link)))
        rewind_data(link);

    const uint32_t start = link->data_tail;

    if (packet && !has_data_room(link, start + size))
        sn_link_refresh(link);
    if (!packet || !has_data_room(link, start + size))
        return (struct sn_room){0};
    link->data_tail = start + size;
    return (struct sn_room){packet, start};
}

/*
 * A long copy is quickest in whole cache lines, which the core can take over without reading them.
 * So a long payload starts at a line, and its header is written last. One more line is left empty
 * before the header, because the target may be prefetching that line while it polls. Credits allow
 * for this padding.
 */
struct sn_packet *sn_link_put_message(struct sn_link *link, const void *header, const void *payload,
                                      uint32_t payload_length)
{
    const uint32_t length = sizeof(struct ibv_tmh) + payload_length;
    const uint32_t gap = sn_link_gap(length);
    const struct sn_room room = sn_link_reserve_extended(link, gap + length);

    if (tw_unlikely(!room.packet))
        return NULL;
    uint8_t *to = sn_lane_data(link->lane, room.data_position + gap);

    tw_prefetch_exclusive(to);
    sn_copy_to_peer(to + sizeof(struct ibv_tmh), payload, payload_length,
                    sn_stores_choose(link, payload_length, payload_length));
    tw_copy_words(to, header, sizeof(struct ibv_tmh) / sizeof(uint64_t));
    room.packet->data_position = room.data_position + gap;
    return room.packet;
}
