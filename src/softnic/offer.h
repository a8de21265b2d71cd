/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * RDMA writes and short reads with no system call.
 *
 * The sender queues offers in its lane: each has a piece of a write, or room for a read. A target
 * that is polling takes all that are there, and carries them out in order. If it has not taken one
 * after a few microseconds, the sender withdraws that and all behind it, and copies across.
 */
#pragma once

#include "softnic/request.h"

/* A longer request gains little from being offered early, and a longer read overlaps its copies. */
#define SN_LONGEST_EARLY_OFFER 16384

/* offer.c: the sender's side. */

/* Starts on a write, unless the target has been silent. sn_offer_advance must follow. */
void sn_offer_begin(struct sn_link *link, struct sn_cursor *cursor);

/*
 * Offers a read or a write before its turn, behind earlier ones with the same CURSOR. False if it
 * has not. Once its turn comes, sn_offer_adopt must precede sn_request_execute.
 */
bool sn_offer_early(struct sn_link *link, const struct sn_request *request,
                    const struct sn_cursor *cursor);
/* A write's data is now the offer's copy, which SPAN will describe. */
void sn_offer_adopt(struct sn_link *link, struct sn_request *request, struct sn_cursor *cursor,
                    struct iovec *span);

/*
 * For a cursor that is_offering. After SN_AGAIN with that still set, call again. Without it, the
 * bytes from cursor->done on must go another way.
 *
 * For a write it waits within the call, as a program may make no other. It accepts the offers of
 * others in any case.
 */
enum sn_status sn_offer_advance(struct sn_link *link, const struct sn_request *request,
                                struct sn_cursor *cursor);

/* Frees the offers of the request that CURSOR has ended. */
void sn_offer_end(struct sn_link *link, struct sn_cursor *cursor);
/* Gives up all offers that were made with CURSOR. The target may still finish those that it has. */
void sn_offers_drop(struct sn_link *link, const struct sn_cursor *cursor);

/* accept.c: the target's side. */
/* Takes the offers up to the lane's latest call. */
void sn_offers_accept(struct sn_port *port, struct sn_lane *lane);
/* Takes those that have come since, in all lanes. A port must do this now and then. */
void sn_offers_accept_uncalled(struct sn_port *port);

/* Short data shares its header's cache line, and other data starts at the next. */
static inline size_t sn_offer_lead(uint32_t length)
{
    return sizeof(struct sn_offer) + length <= TW_CACHE_LINE ? sizeof(struct sn_offer)
                                                             : TW_CACHE_LINE;
}

static inline size_t sn_offer_size(uint32_t length)
{
    return tw_align_up(sn_offer_lead(length) + length, TW_CACHE_LINE);
}

/* The offer that lies DISTANCE bytes after the queue's origin. */
static inline struct sn_offer *sn_offer_at(struct sn_lane *lane, uint64_t distance)
{
    return (struct sn_offer *)(lane->offers.ring + distance % SN_OFFER_RING);
}

static inline uint8_t *sn_offer_data(struct sn_offer *offer, uint32_t length)
{
    return (uint8_t *)offer + sn_offer_lead(length);
}
