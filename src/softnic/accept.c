/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes the offers in a lane, and carries them out. */

#include "softnic/lane.h"
#include "softnic/offer.h"
#include "softnic/respond.h"

#include <infiniband/verbs.h>

/* The sender learns of a piece this long at once, so that it can go on with its own copy. */
#define REPORTED_ALONE 4096

/* The caller holds the memory's lock. Returns the offer's size, or 0 if it is refused. */
static size_t carry_out(const struct sn_port *port, struct sn_offer *shared)
{
    const struct sn_offer offer = *(volatile struct sn_offer *)shared;
    const uint32_t length = tw_min(offer.bytes_left, SN_OFFER_SIZE);
    uint8_t *data = sn_offer_data(shared, length);
    uint8_t *memory =
        sn_respond_resolve(port, offer.target, offer.rkey, offer.address, offer.bytes_left,
                           offer.is_read ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE);

    if (!memory || length == 0)
        return 0;
    if (offer.is_read)
        sn_copy_to_peer(data, memory, length, offer.wants_uncached);
    else
        sn_spans_write((struct sn_spans){&(struct iovec){data, length}, 1}, memory, length);
    return sn_offer_size(length);
}

static void report(struct sn_port *port, struct sn_lane *lane, uint64_t finished)
{
    atomic_store_explicit(&lane->offers.finished, finished, memory_order_release);
    sn_lane_wake_sender(port, lane);
}

/* As on hardware, nothing behind a refused request is carried out. */
static void carry_out_all(struct sn_port *port, struct sn_lane *lane, uint64_t at, uint64_t end)
{
    const uint64_t origin = atomic_load_explicit(&lane->offers_origin, memory_order_relaxed);

    if (sn_offers_are_refused(atomic_load_explicit(&lane->offers.finished, memory_order_relaxed),
                              origin))
        return;
    for (size_t size; at < end; at += size) {
        size = end - at <= SN_OFFER_RING ? carry_out(port, sn_offer_at(lane, at - origin)) : 0;
        if (size == 0) {
            report(port, lane, at | SN_OFFER_REFUSED);
            return;
        }
        if (size >= REPORTED_ALONE || at + size >= end)
            report(port, lane, at + size);
    }
}

static void accept_until(struct sn_port *port, struct sn_lane *lane, uint64_t end)
{
    struct sn_offers *offers = &lane->offers;
    uint64_t taken = atomic_load_explicit(&offers->taken, memory_order_relaxed);

    if (taken >= end)
        return;
    /* The lock keeps another thread from deregistering a key between its check and the copy. */
    pthread_mutex_lock(&port->memory->lock);
    atomic_store_explicit(&offers->is_accepting, true, memory_order_relaxed);
    if (atomic_compare_exchange_strong(&offers->taken, &taken, end))
        carry_out_all(port, lane, taken, end);
    atomic_store_explicit(&offers->is_accepting, false, memory_order_release);
    pthread_mutex_unlock(&port->memory->lock);
    port->worked = true;
}

/* Most lanes never have an offer, and so never touch the page of their queue. */
void sn_offers_accept(struct sn_port *port, struct sn_lane *lane)
{
    const uint64_t end = atomic_load_explicit(&lane->offered, memory_order_acquire);

    if (end != 0)
        accept_until(port, lane, end);
}

/* The senders in later lanes call for every offer. */
void sn_offers_accept_uncalled(struct sn_port *port)
{
    struct sn_lane *lanes = port->inbox.header->lanes;
    const uint32_t used = tw_min(sn_inbox_lanes_used(&port->inbox), SN_MOST_POLLED_LANES);

    for (struct sn_lane *lane = lanes; lane < lanes + used; lane++)
        if (atomic_load_explicit(&lane->offered, memory_order_acquire) != 0)
            accept_until(port, lane, atomic_load_explicit(&lane->offers.end, memory_order_acquire));
}
