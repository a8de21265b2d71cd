/* SPDX-License-Identifier: BSD-3-Clause */
/* The source's side of an RDMA read. */

#include "softnic/push.h"

#include "softnic/assist.h"
#include "softnic/copy.h"
#include "softnic/dma.h"
#include "softnic/fin.h"
#include "softnic/lane.h"
#include "softnic/pull.h"

#include <infiniband/verbs.h>

/* After so many, readers evidently choose other ways than staging. */
#define MOST_UNUSED_HEAD_STARTS 2

static bool is_in_use(const struct sn_staging *staging)
{
    if (!staging->pull)
        return false;
    const uint32_t state = atomic_load_explicit(&staging->pull->state, memory_order_acquire);
    return sn_pull_state(state, SN_PULL_ASKED) == staging->asked &&
           (state & SN_PULL_PHASE_MASK) != SN_PULL_IDLE;
}

static void choose_staging(struct sn_port *port, struct sn_lane *lane, uint32_t asked)
{
    const struct sn_header *header = port->inbox.header;

    for (unsigned i = 0; i < SN_STAGING_AREAS; i++) {
        if (is_in_use(&port->staging[i]))
            continue;
        port->staging[i] = (struct sn_staging){&lane->pull, asked};
        lane->pull.staging_offset = sn_staging_offset(header->lane_count, i);
        lane->pull.staging_size = SN_STAGING_SIZE;
        return;
    }
    lane->pull.staging_offset = lane->spare_staging - (const uint8_t *)header;
    lane->pull.staging_size = SN_SPARE_STAGING_SIZE;
}

static void stop(struct sn_port *port, struct sn_inbound *inbound)
{
    port->active_pushes -= inbound->asked != 0;
    inbound->asked = 0;
}

static uint32_t first_chunk(uint32_t length)
{
    return tw_min(sn_pull_chunk(length), length);
}

void sn_push_anticipate(struct sn_link *link, const struct ibv_rvh *rvh, uint32_t pd)
{
    struct sn_port *port = link->peer->port;
    struct sn_header *header = port->inbox.header;
    const struct sn_head_start next = {be64toh(rvh->va), be32toh(rvh->rkey), be32toh(rvh->len),
                                       port->head_start.made + 1};

    /* The buffer may have changed since it was last sent, and an order may start anywhere in it. */
    if (port->head_start.address - next.address < next.length)
        port->head_start.length = 0;
    if (port->head_start.made >= MOST_UNUSED_HEAD_STARTS)
        return;
    /* If other work is ahead of this rendezvous, that would take the staging area first. */
    if (port->head_start.length > 0 || port->active_pushes > 0 || is_in_use(&port->staging[0]) ||
        link->peer->node == port->node || sn_link_has_unconsumed(link, link->tail - 1))
        return;

    const void *source = sn_memory_resolve(port->memory, next.rkey, pd, next.address, next.length,
                                           IBV_ACCESS_REMOTE_READ);

    if (!source)
        return;
    sn_copy_to_peer((uint8_t *)header + sn_staging_offset(header->lane_count, 0), source,
                    first_chunk(next.length),
                    sn_stores_choose(link, next.length, first_chunk(next.length)));
    port->head_start = next;
}

/*
 * The bytes of ORDER that are in the first staging area already.
 * Any other pull takes that staging area.
 */
static uint32_t take_head_start(struct sn_port *port, const struct sn_pull_order *order)
{
    const struct sn_head_start start = port->head_start;

    port->head_start = (struct sn_head_start){0};
    return order->has_fin && order->address == start.address && order->rkey == start.rkey &&
                   order->length == start.length
               ? first_chunk(start.length)
               : 0;
}

static bool leave_asked(struct sn_pull *pull, uint32_t asked, enum sn_pull_phase phase)
{
    return atomic_compare_exchange_strong(&pull->state, &asked, sn_pull_state(asked, phase));
}

void sn_push_begin(struct sn_port *port, uint32_t lane_index)
{
    struct sn_lane *lane = &port->inbox.header->lanes[lane_index];
    struct sn_inbound *inbound = &port->inbound[lane_index];
    const uint32_t state = atomic_load_explicit(&lane->pull.state, memory_order_acquire);

    if ((state & SN_PULL_PHASE_MASK) != SN_PULL_ASKED || state == inbound->asked)
        return;
    stop(port, inbound);
    /* The reader may withdraw and order again meanwhile, so advance checks the state first. */
    inbound->order = lane->pull.order;
    atomic_thread_fence(memory_order_acquire);
    inbound->asked = state;
    port->active_pushes++;
    sn_port_ask_for_full_step(port);
    if (inbound->order.kind == SN_ORDER_HALF)
        return;
    inbound->pushed = 0;
    inbound->ready = take_head_start(port, &inbound->order);
    inbound->stalled_since = 0;
    choose_staging(port, lane, state);
}

static void finish(struct sn_port *port, struct sn_lane *lane, struct sn_inbound *inbound,
                   bool owes_fin)
{
    if (owes_fin && inbound->order.has_fin)
        sn_fin_send_to_self(port, &inbound->order.fin, inbound->order.reader_node);
    stop(port, inbound);
    sn_lane_wake_sender(port, lane);
    port->worked = true;
}

/* A rendezvous must not wait for a reader that has gone to compute. */
static void write_rest(struct sn_port *port, struct sn_lane *lane, struct sn_inbound *inbound,
                       struct sn_peer *reader, void *source)
{
    const struct sn_spans spans = {&(struct iovec){source, inbound->order.length}, 1};
    struct sn_permit *sink = &lane->pull.sink;

    if (!sn_dma_is_direct(reader) ||
        !sn_pull_is_overdue(port, &inbound->stalled_since,
                            sn_pull_patience(inbound->order.length - inbound->pushed)) ||
        !sn_peer_was_live_lately(reader) ||
        !leave_asked(&lane->pull, inbound->asked, SN_PULL_WRITING))
        return;

    const enum sn_status status = sn_permit_skip(sink, inbound->pushed)
                                      ? sn_dma_write(reader, sink, spans, inbound->pushed)
                                      : SN_FLUSHED;
    if (status == SN_AGAIN || status == SN_FLUSHED) {
        sn_permit_grant(sink, 0, 0); /* the rest goes through the staging area */
        atomic_store(&lane->pull.state, inbound->asked);
        sn_lane_wake_sender(port, lane);
        return;
    }
    atomic_store(&lane->pull.state,
                 sn_pull_state(inbound->asked, status == SN_OK ? SN_PULL_SERVED : SN_PULL_REFUSED));
    finish(port, lane, inbound, status == SN_OK);
}

static void wait_for_reader(struct sn_port *port, struct sn_lane *lane, struct sn_inbound *inbound,
                            void *source)
{
    struct tw_error error;
    struct sn_peer *reader = inbound->order.has_fin && sn_permit_length(&lane->pull.sink) > 0
                                 ? sn_peer_get(port, inbound->order.reader_node, &error)
                                 : NULL;

    if (reader) {
        write_rest(port, lane, inbound, reader, source);
        sn_peer_put(reader);
    }
}

/* If it cannot write its half, it gives the order up, and the reader reads that half too. */
static void write_half(struct sn_port *port, struct sn_lane *lane, struct sn_inbound *inbound,
                       void *source)
{
    const struct sn_spans spans = {&(struct iovec){source, inbound->order.length}, 1};
    struct sn_pull *pull = &lane->pull;
    struct tw_error error;
    struct sn_peer *reader = sn_peer_get(port, inbound->order.reader_node, &error);
    bool owes_fin = false;

    if (reader && sn_dma_is_direct(reader) && sn_peer_was_live_lately(reader) &&
        leave_asked(pull, inbound->asked, SN_PULL_WRITING)) {
        if (sn_dma_write(reader, &pull->sink, spans, 0) == SN_OK)
            owes_fin = atomic_exchange(&pull->finished_half, SN_HALF_SOURCE) == SN_HALF_READER;
        atomic_store(&pull->state, sn_pull_state(inbound->asked, SN_PULL_IDLE));
        sn_assist_postpone(port);
    }
    if (reader)
        sn_peer_put(reader);
    finish(port, lane, inbound, owes_fin);
}

/* Copies into the staging area while it has room. False if it had none. */
static bool fill_staging(struct sn_port *port, struct sn_lane *lane, struct sn_inbound *inbound,
                         const uint8_t *source)
{
    struct sn_pull *pull = &lane->pull;
    uint8_t *staging = (uint8_t *)port->inbox.header + pull->staging_offset;
    const uint32_t size = pull->staging_size;
    const uint32_t length = inbound->order.length;
    const uint32_t chunk = tw_min(sn_pull_chunk(length), size);
    const uint32_t before = inbound->pushed;
    const uint32_t taken = before ? atomic_load_explicit(&pull->taken, memory_order_acquire) : 0;
    const bool is_uncached = atomic_load_explicit(&pull->wants_uncached, memory_order_relaxed);

    while (inbound->pushed < length && inbound->pushed + chunk - taken <= size) {
        const uint32_t part = tw_min(chunk, length - inbound->pushed);

        if (inbound->pushed >= inbound->ready)
            sn_copy_to_peer(staging + inbound->pushed % size, source + inbound->pushed, part,
                            is_uncached);
        inbound->pushed += part;
        atomic_store_explicit(&pull->pushed, (uint64_t)inbound->asked << 32 | inbound->pushed,
                              memory_order_release);
    }
    return inbound->pushed != before;
}

static void advance(struct sn_port *port, struct sn_lane *lane, struct sn_inbound *inbound)
{
    const struct sn_pull_order *order = &inbound->order;
    const struct sn_target *target = sn_port_target(port, order->target);

    if (atomic_load_explicit(&lane->pull.state, memory_order_acquire) != inbound->asked) {
        stop(port, inbound);
        return;
    }
    if (!sn_fin_reserve(port))
        return;
    void *source = sn_memory_resolve(port->memory, order->rkey, target->pd, order->address,
                                     order->length, IBV_ACCESS_REMOTE_READ);
    if (!source || order->length > SN_MAX_MESSAGE) {
        leave_asked(&lane->pull, inbound->asked, SN_PULL_REFUSED);
        finish(port, lane, inbound, false);
    } else if (order->kind == SN_ORDER_HALF) {
        write_half(port, lane, inbound, source);
    } else if (!fill_staging(port, lane, inbound, source)) {
        wait_for_reader(port, lane, inbound, source);
    } else {
        inbound->stalled_since = 0;
        port->worked = true;
        sn_assist_postpone(port);
        if (inbound->pushed == order->length) /* the buffer is free now, so the FIN is due */
            finish(port, lane, inbound, leave_asked(&lane->pull, inbound->asked, SN_PULL_SERVED));
        else
            sn_lane_wake_sender(port, lane);
    }
}

void sn_pushes_advance(struct sn_port *port)
{
    struct sn_header *header = port->inbox.header;
    const uint32_t used = atomic_load_explicit(&header->lanes_used, memory_order_relaxed);

    for (uint32_t i = 0; i < used; i++)
        if (port->inbound[i].asked)
            advance(port, &header->lanes[i], &port->inbound[i]);
}

bool sn_push_holds_staging(const struct sn_port *port, const struct sn_lane *lane)
{
    for (unsigned i = 0; i < SN_STAGING_AREAS; i++)
        if (port->staging[i].pull == &lane->pull && is_in_use(&port->staging[i]))
            return true;
    return port->inbound[lane - port->inbox.header->lanes].asked != 0;
}

void sn_push_abandon(struct sn_port *port, uint32_t lane_index)
{
    for (unsigned i = 0; i < SN_STAGING_AREAS; i++)
        if (port->staging[i].pull == &port->inbox.header->lanes[lane_index].pull)
            port->staging[i].pull = NULL;
    stop(port, &port->inbound[lane_index]);
}
