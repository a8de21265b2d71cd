/* SPDX-License-Identifier: BSD-3-Clause */
/* Claiming and releasing lanes, and watching what their targets take. */

#include "softnic/link.h"

#include "base/clock.h"
#include "softnic/lane.h"

#include <errno.h>

void sn_link_open(struct sn_link *link, struct sn_peer *peer)
{
    *link = (struct sn_link){.header = peer->inbox.header, .peer = peer, .next = peer->port->links};
    peer->port->links = link;
}

/*
 * A new sender's credits assume an empty lane. So one with packets left is only marked, and the
 * target frees it once it has taken them.
 */
static void release_lane(struct sn_link *link)
{
    atomic_store(&link->header->owners[link->lane_index],
                 sn_link_has_unconsumed(link, link->tail) ? SN_LANE_LEFT : 0);
    sn_inbox_unmap_lane(&link->peer->inbox, link->lane_index, link->lane);
    link->lane = NULL;
}

void sn_link_close(struct sn_link *link)
{
    struct sn_link **at = &link->peer->port->links;

    while (*at != link)
        at = &(*at)->next;
    *at = link->next;
    if (link->lane)
        release_lane(link);
}

/*
 * The lane's last sender may have died at any point, so only the stamps tell where its packets end.
 */
static void find_tail(struct sn_link *link)
{
    sn_link_refresh(link);
    uint64_t end = link->consumed;

    for (const struct sn_packet *packet; (packet = sn_lane_packet(link->lane, end));)
        end = sn_packet_skip(packet, end);
    link->tail = link->limit = link->urgent_until = end;
    link->data_tail = end >> 32;
}

/*
 * In its first lap a lane reaches a new page every few messages, which costs both sides a fault. If
 * the sender touches them all now, the target has only two faults, because the kernel maps the
 * neighbours of a page too. That is not done for a crowded port, whose lanes may never leave their
 * home page.
 */
static void touch_pages(const struct sn_lane *lane)
{
    for (size_t at = offsetof(struct sn_lane, cells);
         at < offsetof(struct sn_lane, data[SN_USUAL_DATA_SIZE + SN_DATA_OVERHANG]); at += SN_PAGE)
        (void)((const volatile uint8_t *)lane)[at];
}

static bool take_from(struct sn_link *link, uint32_t index, uint64_t owner)
{
    link->lane_index = index;
    return atomic_compare_exchange_strong(&link->header->owners[index], &owner,
                                          link->peer->port->identity);
}

/* Becomes the owner of the first free lane, or else of one whose sender has gone. */
static bool take_any(struct sn_link *link)
{
    _Atomic uint64_t *owners = link->header->owners;
    const uint32_t count = link->peer->inbox.lane_count;

    for (uint32_t i = 0; i < count; i++)
        if (atomic_load_explicit(&owners[i], memory_order_relaxed) == 0 && take_from(link, i, 0))
            return true;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t owner = atomic_load(&owners[i]);

        if ((owner == 0 || !sn_life_sign_exists(owner)) && take_from(link, i, owner))
            return true;
    }
    return false;
}

/* A crowded port's lane starts at its home, so that first contact costs one page. */
static void format_lane(struct sn_link *link)
{
    struct sn_lane *lane = link->lane;

    if (link->lane_index < SN_MOST_POLLED_LANES)
        touch_pages(lane);
    else
        atomic_store(&lane->consumed, SN_FIRST_HOME_CELL);
    lane->first_filled = SN_NO_SLOT;
    atomic_store(&lane->is_formatted, true);
}

static void enter_lane(struct sn_link *link)
{
    struct sn_header *header = link->header;
    struct sn_lane *lane = link->lane;
    const uint32_t index = link->lane_index;
    const bool is_new = !atomic_load(&lane->is_formatted);

    if (is_new)
        format_lane(link);
    for (uint32_t used = atomic_load(&header->lanes_used); used <= index;)
        if (atomic_compare_exchange_weak(&header->lanes_used, &used, index + 1))
            break;
    link->bell = &header->bells[index];
    link->calls = atomic_load(&lane->calls);
    find_tail(link);
    link->first_stamped = is_new ? link->tail : link->tail - SN_CELLS;
    if (atomic_load(&lane->sample_length)) /* its last sender may have died before calling */
        sn_link_call(link);
}

static bool give_up(struct sn_link *link, const char *cause)
{
    struct sn_port *port = link->peer->port;

    link->next_search = tw_now() + 10 * SN_AUDIT_INTERVAL;
    if (port->fault && sn_peer_is_live(link->peer))
        sn_port_fail(port, cause);
    return false;
}

TW_COLD bool sn_link_find_lane(struct sn_link *link)
{
    if (link->next_search && tw_now() < link->next_search)
        return false;
    if (!take_any(link))
        return give_up(link, "a peer's software NIC has no lane for another sender");
    link->lane = sn_inbox_map_lane(&link->peer->inbox, link->lane_index);
    if (!link->lane) {
        const bool is_refused = errno == EACCES;

        atomic_store(&link->header->owners[link->lane_index], SN_LANE_LEFT);
        return give_up(link, is_refused ? "a peer's software NIC belongs to another user"
                                        : "a peer's software NIC cannot be mapped (see ulimit -v)");
    }
    enter_lane(link);
    return true;
}

uint8_t *sn_link_staging(const struct sn_link *link, size_t offset, size_t size)
{
    const struct sn_inbox *inbox = &link->peer->inbox;

    if (offset >= sn_staging_offset(inbox->lane_count, 0) && offset + size <= inbox->size)
        return (uint8_t *)link->header + offset;
    return offset == sn_lane_offset(link->lane_index) + offsetof(struct sn_lane, spare_staging) &&
                   size <= SN_SPARE_STAGING_SIZE
               ? link->lane->spare_staging
               : NULL;
}

enum sn_status sn_link_stall(struct sn_link *link)
{
    struct sn_port *port = link->peer->port;

    if (!sn_peer_was_live_lately(link->peer))
        return SN_UNREACHABLE;
    if (!link->stalled) {
        /* An armed port must wake and arm again, to tell this peer that it is waiting. */
        link->stalled = port->worked = true;
        sn_inbox_wake(port->inbox.header);
    }
    port->cannot_sleep |= !link->lane; /* a peer wakes only senders that have a lane */
    return SN_AGAIN;
}

void sn_link_audit(struct sn_link *link)
{
    if (sn_link_has_unconsumed(link, link->tail) &&
        link->audited_position == (uint32_t)link->consumed && !sn_peer_was_live_lately(link->peer))
        link->limit = link->tail;
    link->audited_position = link->consumed;
}

bool sn_link_has_unconsumed(struct sn_link *link, uint32_t end)
{
    if (!link->lane || !sn_is_before(link->consumed, end))
        return false;
    sn_link_refresh(link);
    return sn_is_before(link->consumed, end);
}
