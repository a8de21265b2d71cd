/* SPDX-License-Identifier: BSD-3-Clause */
/* The frames of the mlx4 family. docs/internals/mlx4.md describes them. */
#pragma once

#include "device/mlx4/mlx4.h"

/* Goes up with every change to this file. */
#define TW_RSS_FRAME_VERSION 2

#define TW_RSS_MIN_MTU 576
#define TW_RSS_MAX_MTU 9000

/* A sender assumes the smallest window until the peer's first frame tells it the real one. */
#define TW_RSS_MIN_WINDOW 8
#define TW_RSS_MAX_WINDOW 512

enum tw_rss_kind {
    /* These take no sequence number, and have no payload. */
    TW_RSS_ACK,   /* the frames from `ack` to before `sequence` are missing */
    TW_RSS_PROBE, /* all before `sequence` have been sent; asks for an ACK with TW_RSS_ANSWER */
    TW_RSS_CLOSE, /* the sender will take no more */

    /* A transfer is one or more frames of one of these. Its first starts with the named prefix. */
    TW_RSS_MESSAGE,
    TW_RSS_MESSAGE_IMMEDIATE, /* struct tw_rss_immediate */
    TW_RSS_WRITE,             /* struct tw_rss_range */
    TW_RSS_READ,              /* struct tw_rss_range, and no more */
    TW_RSS_ATOMIC,            /* struct tw_rss_atomic, and no more */
    TW_RSS_REPLY,             /* to the oldest write, read or atomic that has none yet */
    TW_RSS_REFUSAL,           /* stands for any frame of a reply once the key check has failed */
    TW_RSS_KINDS,
};

enum {
    TW_RSS_MORE = 1 << 0,    /* the transfer goes on in the next frame */
    TW_RSS_ACK_NOW = 1 << 1, /* the sender waits for the acknowledgement */
    TW_RSS_ANSWER = 1 << 2,  /* this ACK answers a probe */
    TW_RSS_FLAGS = TW_RSS_MORE | TW_RSS_ACK_NOW | TW_RSS_ANSWER,
};

struct tw_rss_header {
    struct ethhdr ethernet;
    struct tw_ipv4 ip;
    struct tw_udp udp;
    uint8_t version;
    uint8_t kind;
    uint8_t flags;
    uint8_t generation; /* see tw_rss_flow.generation */
    __be16 window;      /* how many frames from `ack` on may be sent */
    __be32 receiver_id;
    __be32 sender_id;
    __be32 sequence;
    __be32 ack; /* the first frame that has not arrived from the other side */
} __attribute__((packed));
_Static_assert(sizeof(struct tw_rss_header) == 64, "frame header size");

struct tw_rss_immediate {
    __be32 value;
    uint32_t reserved;
};
_Static_assert(sizeof(struct tw_rss_immediate) == 8, "immediate prefix size");

struct tw_rss_range {
    __be64 address;
    __be32 rkey;
    __be32 length;
};
_Static_assert(sizeof(struct tw_rss_range) == 16, "range prefix size");

enum tw_rss_operation {
    TW_RSS_ADD,
    TW_RSS_AND,
    TW_RSS_OR,
    TW_RSS_XOR,
    TW_RSS_SWAP,
    TW_RSS_COMPARE_SWAP,
    TW_RSS_OPERATIONS,
};

/* The reply is the old value as a __be64. */
struct tw_rss_atomic {
    struct tw_rss_range range; /* 4 or 8 bytes */
    __be64 operand;
    __be64 compare;
    uint8_t operation;
    uint8_t reserved[7];
};
_Static_assert(sizeof(struct tw_rss_atomic) == 40, "atomic request size");

/* All that one channel needs to reach another. */
struct tw_rss_address {
    struct tw_mlx4_station station;
    __be32 id; /* random, to tell this channel from an earlier one at the same station */
    __be16 mtu;
} __attribute__((packed));

enum tw_rss_verdict {
    TW_RSS_MALFORMED,
    TW_RSS_FOREIGN, /* not UDP to this station, or of another version */
    TW_RSS_STALE,   /* for another id */
    TW_RSS_VALID,
};

/* The header fields that all frames from one address to the other share. The rest are 0. */
struct tw_rss_header tw_rss_header_between(const struct tw_rss_address *from,
                                           const struct tw_rss_address *to);

/*
 * Judges LENGTH received bytes, and reads none beyond them. IS_SUMMED: the NIC has verified the
 * checksums. A valid frame's payload lies within the bytes.
 */
enum tw_rss_verdict tw_rss_frame_check(const struct tw_rss_header *frame, size_t length,
                                       bool is_summed, const struct tw_rss_address *own);

#define TW_RSS_IP_OVERHEAD (sizeof(struct tw_rss_header) - sizeof(struct ethhdr))

static inline uint32_t tw_rss_payload_length(const struct tw_rss_header *frame)
{
    return be16toh(frame->ip.length) - TW_RSS_IP_OVERHEAD;
}
