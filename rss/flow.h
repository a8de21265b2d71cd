/* SPDX-License-Identifier: BSD-3-Clause */
/* A flow, the reliable and ordered stream of frames to and from one peer, and its transfers. */
#pragma once

#include "rss/frame.h"
#include "rss/sender.h"

#include <ucs/type/status.h>

/* The bytes that a transfer holds itself: its prefix, and data whose buffer the caller reuses. */
#define TW_RSS_MAX_COPIED 272
_Static_assert(sizeof(struct tw_rss_header) + TW_RSS_MAX_COPIED <= TW_RSS_HEAD_SIZE &&
                   TW_RSS_IP_OVERHEAD + TW_RSS_MAX_COPIED <= TW_RSS_MIN_MTU,
               "the copied bytes travel in the head of the first frame");

/* A message, a request or a reply. Its frames are made from it each time that they are sent. */
struct tw_rss_transfer {
    struct tw_rss_transfer *next;
    struct tw_rss_flow *flow;
    void *context; /* the caller's; a transfer without one is reported only if it fails */
    uint32_t generation;
    uint32_t first;  /* the sequence number of its first frame */
    uint32_t end;    /* and the one after its last */
    uint32_t length; /* on the wire: the copied bytes, then the entries */
    uint16_t copied_length;
    uint8_t kind;
    uint8_t entry_count;
    bool is_awaited; /* the caller waits for it, so its last frame asks for an acknowledgement */
    ucs_status_t status;
    _Alignas(16) uint8_t copied[TW_RSS_MAX_COPIED];
    /* The data to send, or where a read or an atomic receives. In a reply, lkey is a remote key. */
    struct ibv_sge entries[TW_RSS_MAX_GATHER];
};

/* The kind of a transfer that has no frames. It finishes when all before it have: a flush. */
#define TW_RSS_MARKER TW_RSS_ACK

struct tw_rss_transfers {
    struct tw_rss_transfer *first;
    struct tw_rss_transfer *last;
};

/* The transfer that is arriving, while more of its frames are to come. */
struct tw_rss_incoming {
    uint8_t kind; /* 0 between transfers; TW_RSS_REPLY for a refusal too */
    bool is_refused;
    uint32_t offset;
    struct tw_rss_range range;
    struct tw_rss_parcel *parcel;
};

struct tw_rss_flow {
    struct tw_rss_header header; /* what all its frames have in common */
    struct tw_rss_channel *channel;
    ucs_status_t status; /* an error once the flow has ended; it never starts again */

    /*
     * The caller sets these. Every transfer carries the generation. A peer that has refused a
     * request ignores the rest of that generation, so the caller raises it to carry on.
     */
    void *user;
    ucs_status_t failure; /* what ended the previous generation */
    uint32_t generation;

    /* Sending. The first four are sequence numbers. */
    uint32_t acked;      /* the first frame that the peer has not acknowledged */
    uint32_t sent;       /* the first that has not been sent */
    uint32_t assigned;   /* the first that belongs to no transfer yet */
    uint32_t limit;      /* the end of the peer's window */
    uint32_t congestion; /* frames that may be in flight */
    uint32_t unasked;    /* frames sent since the last with TW_RSS_ACK_NOW */
    struct tw_rss_transfers unacked;
    struct tw_rss_transfer *unsent;   /* the first of those with frames still to send */
    struct tw_rss_transfers awaiting; /* acknowledged; the first awaits its reply */
    unsigned requests;                /* the weight of the caller's unfinished transfers */
    unsigned fetches;                 /* how many of those are reads and atomics */
    unsigned replies;                 /* to the peer's requests, not yet acknowledged */
    uint32_t fence; /* channel->fences, when the flow last had no fetch outstanding */

    /* Receiving. */
    uint32_t expected;        /* the sequence number of the next frame to take */
    uint32_t reported;        /* `expected` as the last frame sent gave it */
    unsigned undelivered;     /* its messages among channel->undelivered */
    struct tw_rss_held *held; /* frames that came early, in order */
    struct tw_rss_incoming incoming;
    bool is_halted; /* a request was refused, so frames of served_generation are ignored */
    uint8_t served_generation; /* that of the peer's last request */

    bool needs_attention; /* it is on channel->attention */
    bool is_watched;      /* it is on channel->watched */
    bool has_advanced;    /* the peer has acknowledged something since the last sweep */
    bool owes_ack;
    bool owes_answer; /* to the peer's probe */
    bool owes_probe;
    bool awaits_answer; /* to our probe */
    struct tw_rss_flow *next_attention;
    struct tw_rss_flow *next_watched;

    /* Recovery. Times are in nanoseconds. */
    uint32_t probed; /* the sequence of the peer's last probe */
    uint32_t swept;  /* `expected` at the last sweep */
    uint32_t heard;  /* `expected` at the last deadline */
    uint32_t repair; /* the next frame to send again */
    uint32_t repair_end;
    uint64_t deadline; /* of the next probe */
    uint64_t interval; /* between probes */
    uint64_t silence;  /* how long the peer has not answered */
};

static inline void tw_rss_transfers_push(struct tw_rss_transfers *list,
                                         struct tw_rss_transfer *transfer)
{
    transfer->next = NULL;
    *(list->first ? &list->last->next : &list->first) = transfer;
    list->last = transfer;
}

static inline struct tw_rss_transfer *tw_rss_transfers_pop(struct tw_rss_transfers *list)
{
    struct tw_rss_transfer *transfer = list->first;

    if (transfer)
        list->first = transfer->next;
    return transfer;
}

static inline bool tw_rss_kind_fetches(uint8_t kind)
{
    return kind == TW_RSS_READ || kind == TW_RSS_ATOMIC;
}

static inline bool tw_rss_kind_awaits_reply(uint8_t kind)
{
    return kind == TW_RSS_WRITE || tw_rss_kind_fetches(kind);
}

static inline bool tw_rss_kind_is_reply(uint8_t kind)
{
    return kind >= TW_RSS_REPLY;
}

static inline bool tw_rss_flow_is_busy(const struct tw_rss_flow *flow)
{
    return flow->unacked.first || flow->awaiting.first;
}
