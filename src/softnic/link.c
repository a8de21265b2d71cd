/* SPDX-License-Identifier: BSD-3-Clause */
/* Claiming and releasing lanes, and watching what their targets take. */

#include "softnic/link.h"

#include "base/clock.h"
#include "softnic/lane.h"

void sn_link_open(struct sn_link *link, struct sn_peer *peer)
{
    *link =
        (struct sn_link){.header = peer->segment.header, .peer = peer, .next = peer->port->links};
    peer->port->links = link;
}

static void release_lane(struct sn_link *link)
{
    atomic_store_explicit(sn_lane_owner(link->header, link->lane), 0, memory_order_release);
    link->last_lane = link->lane;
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

/* The last owner may have died at any point, so the stamps say where the lane ends. */
static void find_tail(struct sn_link *link)
{
    sn_link_refresh(link);
    uint64_t end = link->consumed;

    for (const struct sn_packet *packet; (packet = sn_lane_packet(link->lane, end));)
        end = sn_packet_skip(packet, end);
    link->tail = link->limit = link->urgent_until = end;
    link->first_stamped = link->tail - SN_CELLS;
    link->data_tail = end >> 32;
}

/*
 * A new page costs both sides a fault, and a lane has a new one every few messages of its first
 * lap. Touched together, they cost the target two faults in all, since the kernel maps neighbours.
 * A crowded port's lanes may never leave home.
 */
static void touch_pages(const struct sn_lane *lane)
{
    for (size_t at = offsetof(struct sn_lane, cells); at < sizeof(*lane); at += SN_PAGE)
        (void)((const volatile uint8_t *)lane)[at];
}

static bool take_lane(struct sn_link *link, uint32_t index, uint64_t previous_owner)
{
    struct sn_header *header = link->header;
    struct sn_lane *lane = &header->lanes[index];

    if (atomic_load_explicit(&header->owners[index], memory_order_relaxed) != previous_owner ||
        !atomic_compare_exchange_strong(&header->owners[index], &previous_owner,
                                        link->peer->port->identity))
        return false;
    for (uint32_t used = atomic_load(&header->lanes_used); used <= index;)
        if (atomic_compare_exchange_weak(&header->lanes_used, &used, index + 1))
            break;
    link->lane = lane;
    link->bell = &header->bells[index];
    link->owns_lane = index < header->lane_count - SN_SHARED_LANES;
    link->calls = atomic_load(&lane->calls);
    if (link->owns_lane && index < SN_MOST_POLLED_LANES)
        touch_pages(lane);
    find_tail(link);
    return true;
}

/* Takes one of the lanes from FIRST to before END that is free, or else whose owner is dead. */
static bool take_any(struct sn_link *link, uint32_t first, uint32_t end, bool from_the_dead)
{
    for (uint32_t i = first; i < end; i++)
        if (take_lane(link, i, 0))
            return true;
    for (uint32_t i = first; from_the_dead && i < end; i++) {
        const uint64_t owner = atomic_load(&link->header->owners[i]);

        if (owner != 0 && !sn_identity_is_live(link->peer->port, owner) &&
            take_lane(link, i, owner))
            return true;
    }
    return false;
}

static bool is_time_to_search(struct sn_link *link)
{
    const uint64_t now = tw_now();

    if (now < link->next_search)
        return false;
    link->next_search = now + 10 * SN_AUDIT_INTERVAL;
    return true;
}

bool sn_link_claim(struct sn_link *link)
{
    if (link->lane)
        return true;

    const uint32_t count = link->header->lane_count;
    const bool search = is_time_to_search(link);

    /* Order holds only within a lane: stay on it until the target has taken what was sent. */
    if (link->last_lane && sn_is_before(atomic_load(&link->last_lane->consumed), link->tail)) {
        const uint32_t index = link->last_lane - link->header->lanes;

        return take_any(link, index, index + 1, search);
    }
    const uint32_t preferred = count - 1 - sn_node_pid(link->peer->port->node) % SN_SHARED_LANES;

    return take_any(link, 0, count - SN_SHARED_LANES, search) || take_lane(link, preferred, 0) ||
           take_any(link, count - SN_SHARED_LANES, count, search);
}

void sn_link_settle(struct sn_link *link)
{
    if (!link->owns_lane && link->lane && !link->writer && !link->reader)
        release_lane(link);
}

enum sn_status sn_link_stall(struct sn_link *link)
{
    struct sn_port *port = link->peer->port;

    if (!sn_peer_was_live_lately(link->peer))
        return SN_UNREACHABLE;
    if (!link->stalled) {
        /* The port must arm again before it sleeps, so that the peer knows to wake it. */
        link->stalled = port->worked = true;
        sn_segment_wake(port->segment.header);
    }
    port->cannot_sleep |= !link->owns_lane; /* a shared lane has no one sender to wake */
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
    const struct sn_lane *lane = link->lane ? link->lane : link->last_lane;

    if (!lane || !sn_is_before(link->consumed, end))
        return false;
    link->consumed = atomic_load_explicit(&lane->consumed, memory_order_acquire);
    return sn_is_before(link->consumed, end);
}

bool sn_link_has_backlog(struct sn_link *link)
{
    return sn_link_has_unconsumed(link, link->tail) &&
           (link->tail - (uint32_t)link->consumed > 1 || link->data_tail != link->consumed >> 32);
}
