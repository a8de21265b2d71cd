/* SPDX-License-Identifier: BSD-3-Clause */
/* A waiting sender steps the target's NIC for its own packets. */

#include "softnic/assist.h"

#include "base/clock.h"
#include "softnic/dma.h"
#include "softnic/fin.h"
#include "softnic/lane.h"
#include "softnic/rndv.h"

#include <infiniband/verbs.h>

/*
 * No send waits for an eager message to land, so assisting with one is worth its system calls only
 * when the port has long been idle. On a busy host an idle process yields every few steps, so there
 * is a limit in time too.
 */
#define IDLE_STEPS_BEFORE_EAGER 4096
#define IDLE_TIME_BEFORE_EAGER  (50 * TW_MILLISECOND)

/*
 * Assisting is the slowest way to copy, and this port answers nobody meanwhile. So a target that is
 * merely late is given about as long as that copy would take.
 */
#define BYTES_PER_NANOSECOND_OF_PATIENCE 8

struct attempt {
    struct sn_link *link;
    struct sn_taglist list;
    uint32_t version;
};

enum verdict {
    FILLED,
    PASSED_OVER, /* no active entry matches it, so later packets cannot take one from it */
    STOP,
};

static void append_filled(struct sn_lane *lane, const struct sn_taglist *list, uint16_t slot)
{
    list->matches[slot].next_filled = SN_NO_SLOT;
    if (lane->first_filled == SN_NO_SLOT)
        lane->first_filled = slot;
    else
        list->matches[lane->last_filled % list->slots].next_filled = slot;
    lane->last_filled = slot;
}

static void mark_filled(const struct sn_taglist *list, const struct sn_lane *lane, uint64_t claimed,
                        enum sn_status status)
{
    const uint16_t slot = lane->claim.slot;

    list->matches[slot] = lane->claim;
    list->matches[slot].status = status;
    atomic_store(&list->tags[slot].state,
                 sn_tag_state(sn_tag_order(claimed), sn_tag_lane(claimed), SN_TAG_FILLED));
}

static void make_void(struct sn_packet *packet)
{
    packet->kind = SN_OP_VOID | (packet->kind & SN_EXTENDED);
}

/*
 * Finds the message's payload in this process. False if only the target can deal with the message.
 */
static bool find_payload(const struct attempt *attempt, const struct sn_packet *packet,
                         uint8_t *data, struct iovec *payload, struct sn_rndv *rndv)
{
    const struct sn_port *port = attempt->link->peer->port;

    if (data[0] == IBV_TMH_EAGER) {
        *payload =
            (struct iovec){data + sizeof(struct ibv_tmh), packet->length - sizeof(struct ibv_tmh)};
        return true;
    }
    if (!sn_rndv_parse(rndv, sn_header_target(attempt->link->header, packet->target), packet, data,
                       packet->length) ||
        rndv->node != port->node)
        return false;

    const struct sn_target *own = sn_port_target(port, rndv->fin.target);
    payload->iov_len = rndv->length;
    payload->iov_base = sn_memory_resolve(port->memory, rndv->rkey, own->pd, rndv->address,
                                          rndv->length, IBV_ACCESS_REMOTE_READ);
    return payload->iov_base && sn_rndv_is_admitted(rndv, own);
}

/*
 * Records the outcome of the write, STATUS. If the target revoked the write, it has given the
 * receive up.
 */
static enum verdict conclude(const struct attempt *attempt, struct sn_packet *packet,
                             uint64_t claimed, enum sn_status status, const struct sn_fin *fin)
{
    struct sn_link *link = attempt->link;
    const uint16_t slot = link->lane->claim.slot;

    mark_filled(&attempt->list, link->lane, claimed, status == SN_OK ? SN_OK : SN_LOCAL_PROTECTION);
    link->peer->port->worked = true;
    if (status == SN_AGAIN) {
        packet->immediate = htobe32(slot);
        packet->kind = SN_OP_HANDOVER | (packet->kind & SN_EXTENDED);
        return STOP;
    }
    append_filled(link->lane, &attempt->list, slot);
    make_void(packet);
    if (fin && (status == SN_OK || status == SN_FLUSHED)) {
        sn_fin_send_to_self(link->peer->port, fin, link->peer->node);
        link->target_was_away = !atomic_load(&link->lane->target_is_back);
    }
    return FILLED;
}

static enum verdict fill(const struct attempt *attempt, struct sn_packet *packet, uint8_t *data,
                         uint32_t position)
{
    struct sn_link *link = attempt->link;
    const struct sn_taglist *list = &attempt->list;
    struct ibv_tmh tmh;
    uint64_t posted = 0;

    memcpy(&tmh, data, sizeof(tmh));
    const uint16_t slot = sn_taglist_find_posted(list, tmh.tag, &posted);
    const struct sn_tag *entry = &list->tags[slot % list->slots];
    struct sn_remote buffer = {entry->address, entry->length, entry->lkey, list->header->pd};

    atomic_thread_fence(memory_order_acquire);
    if (atomic_load(&list->header->version) != attempt->version)
        return STOP;
    if (slot == SN_NO_SLOT)
        return PASSED_OVER;

    struct iovec payload;
    struct sn_rndv rndv;
    if (!find_payload(attempt, packet, data, &payload, &rndv) || payload.iov_len > buffer.length ||
        !sn_fin_reserve(link->peer->port))
        return STOP;

    /* The permit comes before the claim, so a target that finds the entry claimed can revoke it. */
    struct sn_gate_slot *gate_slot;
    buffer.length = payload.iov_len;
    if (sn_dma_admit(link->peer, &buffer, IBV_ACCESS_LOCAL_WRITE, &gate_slot) != SN_OK)
        return STOP;

    const uint64_t claimed = sn_tag_state(sn_tag_order(posted), link->lane_index, SN_TAG_CLAIMED);
    sn_match_init(&link->lane->claim, packet, data, payload.iov_len, slot);
    link->lane->claim.position = position;
    if (!atomic_compare_exchange_strong(&list->tags[slot].state, &posted, claimed)) {
        sn_gate_leave(gate_slot);
        /* Try again: another sender took the entry, and left the version alone. */
        link->assisted_version--;
        return STOP;
    }

    const enum sn_status status =
        sn_dma_write(link->peer, &gate_slot->permit, (struct sn_spans){&payload, 1}, 0);
    sn_gate_leave(gate_slot);
    return conclude(attempt, packet, claimed, status,
                    tmh.opcode == IBV_TMH_RNDV ? &rndv.fin : NULL);
}

static enum verdict consider(const struct attempt *attempt, struct sn_packet *packet,
                             uint32_t position)
{
    struct sn_link *link = attempt->link;
    const unsigned kind = packet->kind & (SN_OP_MASK | SN_FRAGMENT | SN_ACKNOWLEDGE);
    uint8_t *data = sn_packet_data(link->lane, packet);

    if (kind == SN_OP_VOID)
        return FILLED;
    if ((kind & SN_OP_MASK) == SN_OP_WRITTEN)
        return PASSED_OVER;
    if (kind != SN_OP_SEND || !data || packet->source_node != link->peer->port->node ||
        !sn_header_target(link->header, packet->target)->has_shared_list)
        return STOP;
    return sn_is_tagged(data, packet->length) ? fill(attempt, packet, data, position) : PASSED_OVER;
}

static void advance_head(struct sn_link *link, uint64_t consumed)
{
    link->consumed = consumed;
    atomic_store_explicit(&link->lane->consumed, consumed, memory_order_release);
}

/*
 * A small untagged packet at the head, such as a request for credits, would keep the cells behind
 * it from being freed. So it is moved into the next cell, which is void. The order of the remaining
 * packets stays the same.
 */
static void carry_head(struct sn_link *link, struct sn_packet *next)
{
    struct sn_packet *head = sn_lane_cell(link->lane, link->consumed);
    const uint64_t consumed = sn_packet_skip(next, link->consumed);
    const uint8_t kind = head->kind;
    const size_t start = offsetof(struct sn_packet, length);

    make_void(head);
    /* Death here loses the packet, but cannot repeat it. */
    atomic_signal_fence(memory_order_seq_cst);
    memcpy((uint8_t *)next + start, (uint8_t *)head + start, sizeof(*head) - start);
    atomic_signal_fence(memory_order_seq_cst);
    next->kind = kind;
    advance_head(link, consumed);
}

static bool can_carry_head(struct sn_link *link)
{
    const struct sn_packet *head = sn_lane_cell(link->lane, link->consumed);

    return head->kind == SN_OP_SEND && !sn_is_tagged(head->bytes, head->length);
}

static void walk(const struct attempt *attempt)
{
    struct sn_link *link = attempt->link;

    atomic_store(&link->lane->target_is_back, false);
    sn_link_refresh(link);
    for (uint32_t position = link->consumed; position != link->tail; position++) {
        struct sn_packet *packet = sn_lane_cell(link->lane, position);
        const enum verdict verdict = consider(attempt, packet, position);
        const uint32_t behind = position - (uint32_t)link->consumed;

        if (verdict == STOP)
            break;
        if (verdict == FILLED && behind == 0)
            advance_head(link, sn_packet_skip(packet, link->consumed));
        else if (verdict == FILLED && behind == 1 && can_carry_head(link))
            carry_head(link, packet);
        if (atomic_load(&link->lane->target_is_back)) {
            /* Try again later, in case the target stops polling once more. */
            link->assisted_version--;
            break;
        }
    }
}

/*
 * Asks the target to receive under locks. False if it may be receiving without them now. The caller
 * holds the lane's lock.
 */
static bool is_allowed(struct sn_header *header)
{
    if (atomic_load(&header->assistance) == SN_ASSISTANCE_ALLOWED)
        return true;
    /* The fence interrupts the target, which may be in the middle of a long copy. */
    if (atomic_load(&header->receiving))
        return false;
    atomic_compare_exchange_strong(&header->assistance, &(uint8_t){SN_ASSISTANCE_NONE},
                                   SN_ASSISTANCE_ASKED);
    sn_fence_all_ports();
    return !atomic_load(&header->receiving) &&
           atomic_compare_exchange_strong(&header->assistance, &(uint8_t){SN_ASSISTANCE_ASKED},
                                          SN_ASSISTANCE_ALLOWED);
}

static void assist_in_lane(struct sn_link *link)
{
    struct sn_header *header = link->header;
    const uint64_t packets = link->consumed << 32 | link->tail;
    struct attempt attempt = {.link = link};

    sn_taglist_view(&attempt.list, (uint8_t *)header + sn_list_offset(header->lane_count),
                    header->list_slots);
    attempt.version = atomic_load(&attempt.list.header->version);
    /* With nothing to match, asking would only interrupt the target and take its fast path away. */
    if (attempt.version % 2 != 0 || sn_taglist_is_empty(&attempt.list) ||
        (attempt.version == link->assisted_version && packets == link->assisted_packets) ||
        !sn_lane_try_lock(link->lane, link->peer->port->identity))
        return;

    if (is_allowed(header)) {
        link->assisted_version = attempt.version;
        link->assisted_packets = packets;
        walk(&attempt);
    }
    sn_lane_unlock(link->lane);
    sn_link_call(link);
}

void sn_assist(struct sn_link *link)
{
    if (link->header->list_slots == 0 || link->peer->node == link->peer->port->node ||
        !sn_dma_is_direct(link->peer) || !sn_link_claim(link))
        return;
    assist_in_lane(link);
}

static void suspect(struct sn_link *link)
{
    link->suspect_scan = link->peer->port->scans;
    link->suspect_position = link->consumed;
}

void sn_assist_note_rendezvous(struct sn_link *link, uint32_t length)
{
    link->urgent_until = link->tail;
    link->patient_until =
        link->target_was_away ? 0 : tw_now() + length / BYTES_PER_NANOSECOND_OF_PATIENCE;
    if (!link->target_was_away)
        return;
    link->target_was_away = false;
    sn_link_refresh(link);
    suspect(link);
    link->peer->port->next_scan = 0;
}

void sn_assist_scan(struct sn_port *port, uint64_t now)
{
    const bool eager_too = port->idle_steps >= IDLE_STEPS_BEFORE_EAGER ||
                           now - port->idle_since >= IDLE_TIME_BEFORE_EAGER;

    port->scans++;
    for (struct sn_link *link = port->links; link; link = link->next) {
        if (!sn_link_has_unconsumed(link, eager_too ? link->tail : link->urgent_until)) {
            link->urgent_until = link->consumed; /* or it would look pending again after a wrap */
            continue;
        }
        if (link->suspect_scan + 1 == port->scans &&
            link->suspect_position == (uint32_t)link->consumed && now >= link->patient_until)
            sn_assist(link);
        suspect(link);
    }
}

void sn_assist_before_sleep(struct sn_port *port)
{
    for (struct sn_link *link = port->links; link; link = link->next)
        if (sn_link_has_unconsumed(link, link->stalled ? link->tail : link->urgent_until))
            sn_assist(link);
}

void sn_assist_recover(struct sn_port *port, uint32_t lane_index)
{
    struct sn_lane *lane = &port->inbox.header->lanes[lane_index];
    const struct sn_taglist *list = &port->shared_list;
    const uint16_t slot = lane->claim.slot;

    if (slot >= list->slots)
        return;
    const uint64_t state = atomic_load(&list->tags[slot].state);
    if (sn_tag_phase(state) < SN_TAG_CLAIMED || sn_tag_lane(state) != lane_index)
        return;
    if (sn_tag_phase(state) == SN_TAG_CLAIMED)
        mark_filled(list, lane, state, SN_UNREACHABLE);

    bool listed = false;
    for (uint16_t at = lane->first_filled; at < list->slots; at = list->matches[at].next_filled) {
        listed |= at == slot;
        lane->last_filled = at;
    }
    if (!listed)
        append_filled(lane, list, slot);
    if (!sn_is_before(list->matches[slot].position, atomic_load(&lane->consumed)))
        make_void(sn_lane_cell(lane, list->matches[slot].position));
}
