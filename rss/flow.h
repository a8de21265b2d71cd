/* SPDX-License-Identifier: BSD-3-Clause */
/* A flow, the reliable and ordered stream of frames to and from one peer, and its transfers. */
#pragma once

#include "rss/frame.h"
#include "rss/sender.h"

#include <ucs/type/status.h>

/* Of a transfer: its prefix and the bytes that its caller does not keep. */
#define TW_RSS_MAX_COPIED 272
_Static_assert(sizeof(struct tw_rss_header) + TW_RSS_MAX_COPIED <= TW_RSS_HEAD_SIZE &&
                   TW_RSS_IP_OVERHEAD + TW_RSS_MAX_COPIED <= TW_RSS_MIN_MTU,
               "the copied bytes travel in the head of the first frame");

/* A message, a request or a reply. Its frames are made from it each time that they are sent. */
struct tw_rss_transfer {
    struct tw_rss_transfer *next;
    struct tw_rss_flow *flow;
    void *context; /* the caller's; one with none is reported only if it fails */
    uint32_t generation;
    uint32_t first; /* sequence numbers */
    uint32_t end;
    uint32_t length; /* on the wire: the copied bytes, then the entries */
    uint16_t copied_length;
    uint8_t kind;
    uint8_t entry_count;
    bool is_awaited; /* the caller wants to hear of its end as soon as can be */
    ucs_status_t status;
    _Alignas(16) uint8_t copied[TW_RSS_MAX_COPIED];
    /* A read or an atomic receives here. A reply has its source, under the remote key. */
    struct ibv_sge entries[TW_RSS_MAX_GATHER];
};

/* As the kind of a transfer without frames, which finishes after all before it. */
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
    ucs_status_t status; /* not UCS_OK once it has ended, which is for good */

    /* These are the caller's. */
    void *user;
    ucs_status_t failure;
    uint32_t generation; /* copied into each of its transfers; to be raised after a refusal */

    /* Sequence numbers, in ascending order. */
    uint32_t acked;
    uint32_t sent;
    uint32_t assigned;
    uint32_t limit;      /* the end of the peer's window */
    uint32_t congestion; /* frames that may be in flight */
    uint32_t unasked;    /* frames sent since the last with TW_RSS_ACK_NOW */
    struct tw_rss_transfers unacked;
    struct tw_rss_transfer *unsent;   /* the one of those that has the next new frame */
    struct tw_rss_transfers awaiting; /* acknowledged; the first awaits its reply */
    unsigned requests;                /* the caller's transfers that have not finished */
    unsigned fetches;                 /* of those, reads and atomics */
    unsigned replies;
    uint32_t fence; /* the channel's count, as of when no fetch was outstanding */

    uint32_t expected;
    uint32_t reported;        /* as `ack`, in the last frame sent */
    unsigned undelivered;     /* messages in the inbox */
    struct tw_rss_held *held; /* frames that came early, in order */
    struct tw_rss_incoming incoming;
    bool is_halted;            /* a request was refused, and nothing that follows takes effect */
    uint8_t served_generation; /* while it is of this generation */

    bool needs_attention; /* it is on that list of the channel's, */
    bool is_watched;      /* and on that */
    bool has_advanced;    /* since the last sweep */
    bool owes_ack;
    bool owes_answer;
    bool owes_probe;
    bool awaits_answer;
    struct tw_rss_flow *next_attention;
    struct tw_rss_flow *next_watched;

    uint32_t probed;   /* the sequence of the peer's last probe */
    uint32_t swept;    /* `expected` at the last sweep */
    uint32_t heard;    /* and at the last deadline */
    uint32_t repair;   /* the frames from here */
    uint32_t repaired; /* to before here are to be sent again */
    uint64_t deadline;
    uint64_t interval;
    uint64_t silence;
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
