/* SPDX-License-Identifier: BSD-3-Clause */
/* The sending end of a lane. */
#pragma once

#include "softnic/backoff.h"
#include "softnic/inbox.h"
#include "softnic/stores.h"

/* A message of this length or more is copied in whole cache lines: see sn_link_put_message. */
#define SN_LONG_COPY 1024

struct sn_peer;

/* The sender's view of a lane's struct sn_offers. It starts zeroed. */
struct sn_offer_queue {
    uint64_t origin;
    uint64_t head; /* of the offers whose requests have not ended */
    uint64_t end;
    uint64_t called;   /* the end at the latest call */
    uint64_t finished; /* as last read */
    const void *user;  /* the cursor of those requests */
    uint32_t count;    /* of offers since the origin */
    bool is_withdrawn; /* all of them are */
    bool is_settled;   /* the target is known to touch no other offer */
    struct sn_backoff backoff;
};

/* An ordered path to one peer. Each peer has one, and so has a QP that must not wait for others. */
struct sn_link {
    struct sn_lane *lane;     /* NULL until it claims a lane, which it then keeps */
    struct sn_header *header; /* the peer's */
    _Atomic bool *bell;       /* the lane's */
    uint32_t tail;            /* cell position */
    uint32_t limit;           /* at this position the tail must look for room, or for a lane */
    uint32_t data_tail;
    uint32_t first_stamped; /* only cells from here to the tail have a stamp */
    uint64_t consumed;      /* sn_lane.consumed as last read */
    bool stalled;
    uint32_t calls;     /* a copy of sn_lane.calls, which saves a cache miss */
    const void *writer; /* the cursor of a request that is in mid-message or awaits an answer */
    const void *reader; /* the cursor of the request that is using the lane's pull */

    struct sn_peer *peer;
    struct sn_link *next; /* among the port's */
    uint32_t lane_index;
    struct sn_offer_queue offers;
    struct sn_store_choice stores;
    uint64_t next_search; /* when to look for a lane again, after finding none */

    uint32_t audited_position; /* the head as the last audit saw it */
    uint32_t urgent_until; /* a send waits for the target to take a packet before this position */
    uint32_t suspect_position; /* the head as the last scan saw it */
    uint32_t suspect_scan;
    uint64_t patient_until; /* no scan assists before this time */
    bool target_was_away;   /* see sn_assist_note_rendezvous */
    /* The head and tail at the last assist, which is not repeated until they or the list change. */
    uint64_t assisted_packets;
    uint32_t assisted_version;
};

void sn_link_open(struct sn_link *link, struct sn_peer *peer);
void sn_link_close(struct sn_link *link);

bool sn_link_find_lane(struct sn_link *link);

/* Gets a lane if it holds none. If there is none to get, the port's fault says why. */
TW_INLINE bool sn_link_claim(struct sn_link *link)
{
    return tw_likely(link->lane) || sn_link_find_lane(link);
}

/* The SIZE bytes at OFFSET in the peer's inbox, or NULL unless they lie in a staging area. */
uint8_t *sn_link_staging(const struct sn_link *link, size_t offset, size_t size);

/* Notes that a request waits for the peer. SN_AGAIN, or SN_UNREACHABLE if the peer is gone. */
enum sn_status sn_link_stall(struct sn_link *link);

/* Makes later sends fail if the target has taken nothing since the last audit and is dead. */
void sn_link_audit(struct sn_link *link);

/* Whether the target has yet to take the link's packets before END. */
bool sn_link_has_unconsumed(struct sn_link *link, uint32_t end);

/* Whether the lane is sure to take SN_SURE_CELLS and SN_SURE_BYTES more. */
bool sn_link_has_sure_room(struct sn_link *link);

/* Moves the limit on, once the tail has reached it. False if the lane is full or the peer gone. */
bool sn_link_find_room(struct sn_link *link);

struct sn_room {
    struct sn_packet *packet; /* NULL if there is none */
    uint32_t data_position;
};

/*
 * Reserves the next cell and LENGTH bytes of the data ring. The target is polling the cell, so the
 * caller should write the data first and then all of the cell at once.
 */
struct sn_room sn_link_reserve_extended(struct sn_link *link, uint32_t length);

/* Copies a tag-matching header and its payload to the data ring. Returns their cell, or NULL. */
struct sn_packet *sn_link_put_message(struct sn_link *link, const void *header, const void *payload,
                                      uint32_t payload_length);

TW_INLINE void sn_link_refresh(struct sn_link *link)
{
    link->consumed = atomic_load_explicit(&link->lane->consumed, memory_order_acquire);
}

/* The next cell, or NULL if the lane is full. */
TW_INLINE struct sn_packet *sn_link_reserve(struct sn_link *link)
{
    if (tw_unlikely(link->tail == link->limit) && !sn_link_find_room(link))
        return NULL;
    return sn_lane_cell(link->lane, link->tail);
}

/* The bytes that sn_link_put_message leaves empty before a message of this LENGTH. */
TW_INLINE uint32_t sn_link_gap(uint32_t length)
{
    return length >= SN_LONG_COPY ? 2 * TW_CACHE_LINE - sizeof(struct ibv_tmh) : 0;
}

/*
 * Around a send: takes the cache lines that later messages of this LENGTH will fill. A target that
 * has caught up takes lines back, so far ones are of no use, and near ones are taken again. Outside
 * a burst it polls the lines of the data. The longest copies need not read their lines.
 */
TW_INLINE void sn_link_prefetch(const struct sn_link *link, uint32_t length, bool is_burst)
{
    const uint32_t ahead = 3;

    tw_prefetch_exclusive(sn_lane_cell(link->lane, link->tail + ahead));
    if (!is_burst || length <= SN_PACKET_INLINE || length > 2 * SN_LONG_COPY)
        return;

    const uint32_t size = tw_align_up(sn_link_gap(length) + length, TW_CACHE_LINE);
    const uint8_t *next = sn_lane_data(link->lane, link->data_tail);
    const uint8_t *later = sn_lane_data(link->lane, link->data_tail + ahead * size);

    for (size_t at = 0; at < size; at += TW_CACHE_LINE) {
        tw_prefetch_exclusive(next + at);
        tw_prefetch_exclusive(later + at);
    }
}

/* Whether a message need not wait for a lane, nor for the rest of another message. */
TW_INLINE bool sn_link_is_clear(const struct sn_link *link)
{
    return link->lane && !link->writer;
}

/* The next cell, if the link is clear. */
TW_INLINE struct sn_packet *sn_link_reserve_small(struct sn_link *link)
{
    return tw_likely(sn_link_is_clear(link)) ? sn_link_reserve(link) : NULL;
}

/* Call this after each store that the target must see. The target supplies the fence. */
TW_INLINE void sn_link_notify(struct sn_link *link)
{
    struct sn_header *header = link->header;

    atomic_signal_fence(memory_order_seq_cst);
    if (tw_unlikely(atomic_load_explicit(&header->wants_bells, memory_order_relaxed)))
        atomic_store_explicit(link->bell, true, memory_order_release);
    sn_inbox_wake(header);
}

/* Writes the header of a packet whose other fields are in place, and publishes it. */
TW_INLINE void sn_link_publish(struct sn_link *link, struct sn_packet *packet, uint8_t kind,
                               uint16_t length, uint16_t target, uint16_t source_qp,
                               uint32_t source_node)
{
    const uint8_t stamp = sn_stamp(link->tail++);

    packet->source_node = source_node;
    __atomic_store_n((uint64_t *)packet,
                     sn_packet_first_word(stamp, kind, length, target, source_qp),
                     __ATOMIC_RELEASE);
    sn_link_notify(link);
}

/* Makes the target look at the lane's pull, its trial and the entries that the sender filled. */
TW_INLINE void sn_link_call(struct sn_link *link)
{
    atomic_store_explicit(&link->lane->calls, ++link->calls, memory_order_release);
    sn_link_notify(link);
}
