/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The inbox: the memory that a port shares with its peers.
 *
 * It holds a header, the lanes, the staging areas and room for one tag list. A lane is a ring with
 * one sender, so a peer that stops or dies holds up only its own traffic. A position counts a
 * lane's cells or data bytes from the start, and wraps at 2^32. Fields are grouped by who writes
 * them, 128 bytes apart because cores fetch cache lines in pairs.
 */
#pragma once

#include "base/compiler.h"
#include "softnic/memory.h"
#include "softnic/node.h"

#include <endian.h>
#include <infiniband/tm_types.h>
#include <stdatomic.h>
#include <stdbool.h>

/*
 * Goes up with every change to this file, to sn_region or sn_gate, or to
 * taglist.h's shared structures.
 */
#define SN_LAYOUT_VERSION 12

#define SN_APART _Alignas(2 * TW_CACHE_LINE)
#define SN_PAGE  4096 /* the smallest that a host may have */

#define SN_MAX_QPS            (1 << SN_QP_BITS)
#define SN_FIRST_QPS          32
#define SN_MAX_LANES          2048
#define SN_CELLS              512
#define SN_HOME_CELLS         8
#define SN_DATA_SIZE          524288
#define SN_USUAL_DATA_SIZE    131072 /* the rest is for a target that makes no call */
#define SN_MAX_FRAGMENT       32832  /* 32 KiB and its headers */
#define SN_DATA_OVERHANG      ((SN_MAX_FRAGMENT / SN_PAGE + 1) * SN_PAGE)
#define SN_MAX_MESSAGE        (UINT32_C(1) << 31)
#define SN_STAGING_AREAS      4
#define SN_STAGING_SIZE       262144
#define SN_SPARE_STAGING_SIZE 3456            /* the rest of a lane's last page */
#define SN_OFFER_SIZE         SN_MAX_FRAGMENT /* so a put that is reported done is one piece */
#define SN_LONGEST_OFFER      (TW_CACHE_LINE + SN_OFFER_SIZE)
#define SN_OFFER_RING         (2 * SN_LONGEST_OFFER)
#define SN_SAMPLE_SIZE        12288
#define SN_NO_SLOT            UINT16_MAX

/*
 * What a lane is sure to hold of its sender's messages. FINs may take some cells, and a margin
 * is left for messages about credits.
 */
#define SN_FIN_CELLS         (SN_CELLS / 3)
#define SN_SURE_CELLS        (SN_CELLS - SN_FIN_CELLS - 16)
#define SN_SURE_BYTES        (SN_USUAL_DATA_SIZE - 512)
#define SN_LONGEST_SURE_SEND SN_MAX_FRAGMENT

/* A port with more lanes in use is crowded: a poll reads only those whose bell is set. */
#define SN_MOST_POLLED_LANES 4

enum sn_status {
    SN_OK,
    SN_AGAIN,
    SN_LOCAL_LENGTH,
    SN_LOCAL_OPERATION,
    SN_LOCAL_PROTECTION,
    SN_REMOTE_INVALID,
    SN_REMOTE_ACCESS,
    SN_REMOTE_OPERATION,
    SN_UNREACHABLE,
    SN_FLUSHED,
};

/* sn_packet.kind is one operation and any flags. */
enum {
    SN_OP_VOID, /* to be skipped: its sender has delivered it by assisting */
    SN_OP_SEND,
    SN_OP_WRITE,
    SN_OP_WRITE_NOTICE, /* follows the data of a write with immediate */
    SN_OP_ATOMIC,
    SN_OP_READ,     /* in requests only: a read travels as a struct sn_pull */
    SN_OP_HANDOVER, /* a send whose sender has taken the entry in `immediate`, and cannot fill it */
    SN_OP_WRITTEN,  /* tells a port under memcheck of a write that went straight to its memory */
    SN_OP_MASK = 0x07,

    SN_IMMEDIATE = 0x08,
    SN_SOLICITED = 0x10,
    SN_ACKNOWLEDGE = 0x20,
    SN_EXTENDED = 0x40, /* the data is in the lane's data ring */
    SN_FRAGMENT = 0x80,
};

#define SN_PACKET_INLINE 48

/* What one cell of a lane holds. Data that does not fit lies in the lane's data ring. */
struct sn_packet {
    _Atomic uint8_t stamp; /* sn_stamp of its position, written last */
    uint8_t kind;
    uint16_t length;
    uint16_t target; /* this and the next are indexes of QPs: the receiving and the sending one */
    uint16_t source_qp;
    uint32_t source_node;
    __be32 immediate;
    union {
        uint8_t bytes[SN_PACKET_INLINE];
        struct {
            uint32_t data_position;
            uint32_t offset; /* of this fragment in its message */
            uint32_t message_length;
            uint32_t rkey;
            uint64_t address;
        };
    };
};
_Static_assert(sizeof(struct sn_packet) == TW_CACHE_LINE, "a small message is one cache line");

/* The first five fields of a packet as one word, so that one store can publish it. */
static inline uint64_t sn_packet_first_word(uint8_t stamp, uint8_t kind, uint16_t length,
                                            uint16_t target, uint16_t source_qp)
{
    return htole64(stamp | kind << 8 | (uint64_t)htole16(length) << 16 |
                   (uint64_t)htole16(target) << 32 | (uint64_t)htole16(source_qp) << 48);
}

/* The data of an SN_OP_ATOMIC packet. */
struct sn_atomic {
    uint64_t operand;      /* to add, or to swap in */
    uint64_t operand_mask; /* add: the top bit of each field; swap: the bits to replace */
    uint64_t compare;
    uint64_t compare_mask;
    uint32_t size; /* 4 or 8 */
    uint32_t is_swap;
};

/* The FIN that ends a rendezvous, and the QPs it goes between. */
struct sn_fin {
    struct ibv_tmh tmh;
    struct ibv_rvh rvh;
    uint16_t target;
    uint16_t source_qp;
};

/* sn_pull.state is the number of an order, with one of these in its low bits. */
enum sn_pull_phase {
    SN_PULL_IDLE,
    SN_PULL_ASKED,
    SN_PULL_WRITING, /* the inbox's owner is writing to the destination itself */
    SN_PULL_SERVED,  /* all that it has not written there is in the staging area */
    SN_PULL_REFUSED,
    SN_PULL_PHASE_MASK = 7,
};

enum sn_order_kind {
    SN_ORDER_STAGE, /* copy the range to a staging area */
    SN_ORDER_HALF,  /* write it to the sink, while the reader reads the other half */
};

/* What a lane's sender, the reader, asks the inbox's owner, the source, to do with a range. */
struct sn_pull_order {
    uint64_t address;
    uint32_t rkey;
    uint32_t length;
    uint32_t reader_node;
    uint16_t target;
    uint8_t kind;
    bool has_fin;
    struct sn_fin fin;
};

enum sn_half {
    SN_HALF_NONE,
    SN_HALF_READER,
    SN_HALF_SOURCE,
};

/*
 * Whoever moves the state out of ASKED finishes the transfer, and owes the FIN. After an
 * SN_ORDER_HALF, it is owed by whichever side finds the other in finished_half.
 */
struct sn_pull {
    SN_APART _Atomic uint32_t state;
    uint32_t staging_offset; /* in the inbox */
    uint32_t staging_size;
    _Atomic uint32_t finished_half;
    _Atomic uint64_t pushed; /* the order's ASKED state << 32 | the bytes staged so far */
    struct sn_pull_order order;
    _Atomic bool wants_uncached;     /* stores to the staging area; it may change in mid-order */
    struct sn_permit sink;           /* the reader's buffer, if the source may write to it */
    SN_APART _Atomic uint32_t taken; /* the bytes that the reader has copied out */
};

/* A piece of an RDMA write, or a read. Its data, or the room for that, follows it. */
struct sn_offer {
    uint64_t address;
    uint32_t rkey;
    /* Of the whole request. The key must cover them all, so a bad one touches none. */
    uint32_t bytes_left;
    uint16_t target;
    bool is_read;
    bool wants_uncached; /* stores of a read's data */
};

/* Added to sn_offers.finished if the offer at that position was refused. */
#define SN_OFFER_REFUSED UINT64_C(1)

/* The queue of offer.h. Its positions count bytes, and never wrap. */
struct sn_offers {
    /* Whoever moves this past an offer carries it out: the target, or else the sender. */
    SN_APART _Atomic uint64_t taken;
    _Atomic bool is_accepting;
    SN_APART _Atomic uint64_t finished; /* by the target */
    SN_APART _Atomic uint64_t end;      /* of the offers that came with no call */
    /* An offer that starts near the end of the ring hangs over it. */
    SN_APART uint8_t ring[SN_OFFER_RING + SN_LONGEST_OFFER];
};

/* Whether one has been refused since the queue was last empty, which it was at ORIGIN. */
static inline bool sn_offers_are_refused(uint64_t finished, uint64_t origin)
{
    return (finished & SN_OFFER_REFUSED) && finished > origin;
}

/* For stores.h. The first of each pair is for cached stores, and the second for uncached ones. */
struct sn_trial {
    SN_APART uint32_t times[2]; /* in nanoseconds: the sender's, and then the target's too */
    SN_APART uint8_t samples[2][SN_SAMPLE_SIZE];
};

/* What the CQEs will say about a message that took an entry of the tag list. */
struct sn_match {
    struct ibv_tmh tmh;
    __be32 immediate;
    uint32_t length;
    uint32_t source_node;
    uint32_t position; /* of its packet */
    uint16_t target;
    uint16_t source_qp;
    uint16_t slot;
    uint16_t next_filled;
    uint8_t kind;
    uint8_t status;
};

#define SN_LOCKED_BY_TARGET UINT64_MAX

/* Stands as the owner of a lane whose sender has closed and left packets in it. */
#define SN_LANE_LEFT UINT64_MAX

/*
 * The last SN_HOME_CELLS cells, the positions and the start of the data share a page, called the
 * lane's home. Senders to a crowded port keep returning there, since each further page costs a TLB
 * miss.
 */
struct sn_lane {
    /* The match whose data the assisting sender is writing. */
    _Alignas(SN_PAGE) struct sn_match claim;

    SN_APART _Atomic uint64_t answer; /* to SN_ACKNOWLEDGE: the next position << 32 | the status */
    uint64_t answer_value;

    struct sn_pull pull;

    SN_APART struct sn_packet cells[SN_CELLS];

    /* Decides who receives: the target, or an assisting sender. Nobody ever waits for it. */
    SN_APART _Atomic uint64_t lock; /* 0, SN_LOCKED_BY_TARGET or the sender's identity */
    _Atomic uint64_t consumed;      /* the head: the data position << 32 | the cell position */
    _Atomic uint64_t offered;       /* the end of the offers, at the latest call for them */
    _Atomic uint64_t offers_origin; /* the position that lies at the start of their ring */
    _Atomic uint32_t calls; /* raised for a pull, an offer, a trial, or entries that it filled */
    _Atomic uint32_t calls_answered;
    _Atomic uint32_t sample_length; /* of a trial that waits for the target, or 0 */
    uint16_t polled_bytes;          /* how much data the target expects the next packet to have */
    _Atomic bool sender_sleeps;
    /* The target found the lock taken, so the sender should stop assisting. */
    _Atomic bool target_is_back;
    _Atomic bool is_formatted; /* its first sender has initialised first_filled */
    uint16_t first_filled;     /* a list of entries that the sender filled, to be reported */
    uint16_t last_filled;

    /* A packet that starts near the end of the ring hangs over it. */
    SN_APART uint8_t data[SN_DATA_SIZE + SN_DATA_OVERHANG];
    /* Used when other readers hold all the staging areas. */
    uint8_t spare_staging[SN_SPARE_STAGING_SIZE];
    struct sn_offers offers;
    struct sn_trial trial;
};
#define SN_FIRST_HOME_CELL (SN_CELLS - SN_HOME_CELLS)
_Static_assert(offsetof(struct sn_lane, cells[SN_FIRST_HOME_CELL]) % SN_PAGE == 0,
               "home starts a page");

enum sn_service {
    SN_SERVICE_NONE,      /* no such QP, or it has failed */
    SN_SERVICE_PREPARING, /* not yet in RTR */
    SN_SERVICE_CONNECTED,
    SN_SERVICE_DATAGRAM,
    SN_SERVICE_DYNAMIC,
};

/* What a port publishes of a QP, so that a sender can make the QP's checks for it. */
struct sn_target {
    _Atomic uint8_t service;
    bool has_shared_list;
    uint16_t access; /* IBV_ACCESS_REMOTE_* */
    uint32_t pd;
    uint64_t key;      /* the DC access key or the Q_Key */
    uint64_t rndv_key; /* the DC key with which it answers a rendezvous; 0 for the request's */
};

/* While no sender assists, the owner receives without locks or atomic instructions. */
enum sn_assistance {
    SN_ASSISTANCE_NONE,
    SN_ASSISTANCE_ASKED, /* the owner may not have noticed yet */
    SN_ASSISTANCE_ALLOWED,
};

struct sn_header {
    _Atomic uint32_t version; /* written last */
    uint32_t family;
    uint64_t identity;
    uint32_t lane_count; /* the most that it can have */
    uint32_t list_slots;
    bool cross_memory;
    bool is_under_memcheck;
    _Atomic bool has_exports; /* or has had; it spares peers the page that lists them */
    uint64_t wake_name;
    uint64_t pid_namespace;
    uint64_t keys_address; /* of the key table, in the owner's private memory */
    uint32_t keys_stamp;
    uint32_t fabric;              /* for the emulator: how the port differs from the usual one */
    _Atomic uint64_t untold_keys; /* by sn_untold_bit: their SN_OP_WRITTEN may be late or missing */

    /* While the owner sleeps, a number that differs each time; else 0. */
    SN_APART _Atomic uint32_t armed;
    _Atomic bool closed;
    _Atomic bool wants_bells; /* the owner has too many lanes to poll them all */
    _Atomic uint8_t assistance;
    _Atomic uint32_t lanes_used; /* no lane with this index or a higher one has had a sender */

    SN_APART _Atomic bool receiving;

    /* Each page that a peer touches costs it a fault, so most find all they need in the first. */
    SN_APART struct sn_target first_targets[SN_FIRST_QPS];

    /* If the owner wants bells, a sender sets its lane's bell after each packet or call. */
    SN_APART _Atomic bool bells[SN_MAX_LANES];

    SN_APART _Atomic uint64_t owners[SN_MAX_LANES]; /* a sender's identity, SN_LANE_LEFT or 0 */
    struct sn_target later_targets[SN_MAX_QPS - SN_FIRST_QPS];
    _Alignas(SN_PAGE) struct sn_region key_copies[SN_KEY_COPIES];
    SN_APART struct sn_exports exports;
    SN_APART struct sn_gate gate;
    SN_APART uint8_t scratch[SN_SAMPLE_SIZE]; /* the owner's end of each copy in a trial */
    struct sn_lane lanes[];
};

static inline struct sn_target *sn_header_target(struct sn_header *header, uint16_t qp_index)
{
    const unsigned index = qp_index % SN_MAX_QPS;

    return index < SN_FIRST_QPS ? &header->first_targets[index]
                                : &header->later_targets[index - SN_FIRST_QPS];
}

static inline uint64_t sn_untold_bit(uint32_t key_index)
{
    return UINT64_C(1) << key_index % 64;
}

/* What marks a cell as written. It is never 0, and differs from one lap of the ring to the next. */
static inline uint8_t sn_stamp(uint32_t position)
{
    return (uint8_t)(position / SN_CELLS) | 0x80;
}

static inline size_t sn_lane_offset(uint32_t index)
{
    return sizeof(struct sn_header) + index * sizeof(struct sn_lane);
}

static inline struct sn_packet *sn_lane_cell(struct sn_lane *lane, uint32_t position)
{
    /* Given an index, the compiler would work the address out anew for each field. */
    const uint32_t offset = position * TW_CACHE_LINE % sizeof(lane->cells);

    return (struct sn_packet *)((uint8_t *)lane->cells + offset);
}

static inline uint8_t *sn_lane_data(struct sn_lane *lane, uint32_t position)
{
    return lane->data + position % SN_DATA_SIZE;
}

/* The packet at POSITION, or NULL if it has not been sent. */
static inline struct sn_packet *sn_lane_packet(struct sn_lane *lane, uint32_t position)
{
    struct sn_packet *packet = sn_lane_cell(lane, position);

    return atomic_load_explicit(&packet->stamp, memory_order_acquire) == sn_stamp(position) ? packet
                                                                                            : NULL;
}

/* NULL if the packet claims more than its place can hold. */
static inline uint8_t *sn_packet_data(struct sn_lane *lane, struct sn_packet *packet)
{
    if (!(packet->kind & SN_EXTENDED))
        return packet->length <= SN_PACKET_INLINE ? packet->bytes : NULL;

    const uint32_t start = packet->data_position % SN_DATA_SIZE;
    return start + packet->length <= sizeof(lane->data) ? lane->data + start : NULL;
}

/* Moves a pair of positions, packed as in sn_lane.consumed, past PACKET. */
static inline uint64_t sn_packet_skip(const struct sn_packet *packet, uint64_t positions)
{
    uint32_t data = positions >> 32;

    if (packet->kind & SN_EXTENDED)
        data = tw_align_up(packet->data_position + packet->length, TW_CACHE_LINE);
    return (uint64_t)data << 32 | (uint32_t)(positions + 1);
}

/* Moves a pair of positions past COUNT packets that have no data in the ring. */
static inline uint64_t sn_positions_skip_cells(uint64_t positions, uint32_t count)
{
    return positions >> 32 << 32 | (uint32_t)(positions + count);
}

static inline bool sn_is_before(uint32_t position, uint32_t other)
{
    return (int32_t)(position - other) < 0;
}

/*
 * Large buffers mostly start just inside a page, and a copy is slower between places that are close
 * within their pages. So the staging areas start in mid-page.
 */
static inline size_t sn_staging_offset(uint32_t lane_count, unsigned staging)
{
    return sn_lane_offset(lane_count) + SN_PAGE / 2 + (size_t)staging * SN_STAGING_SIZE;
}

static inline size_t sn_list_offset(uint32_t lane_count)
{
    return sn_staging_offset(lane_count, SN_STAGING_AREAS);
}
