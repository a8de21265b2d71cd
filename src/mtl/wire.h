/* SPDX-License-Identifier: BSD-3-Clause */
/* What two MTLs say to each other: tags, addresses and rendezvous headers.  */
#pragma once

#include "base/compiler.h"

#include <limits.h>
#include <stdint.h>

#define TW_MTL_WIRE_VERSION 3

/* A 64-bit tag holds, from the top: the communicator, the sender's rank in it, and the MPI tag. */
#define TW_MTL_CONTEXT_BITS 16
#define TW_MTL_SOURCE_BITS  20
#define TW_MTL_TAG_BITS     28

#define TW_MTL_MAX_CONTEXT ((1 << TW_MTL_CONTEXT_BITS) - 1)
#define TW_MTL_MAX_SOURCE  ((1 << TW_MTL_SOURCE_BITS) - 1)
#define TW_MTL_MAX_TAG     ((1 << (TW_MTL_TAG_BITS - 1)) - 1)

#define TW_MTL_SOURCE_FIELD ((uint64_t)TW_MTL_MAX_SOURCE << TW_MTL_TAG_BITS)
#define TW_MTL_TAG_FIELD    ((uint64_t)TW_MTL_MAX_TAG) /* without the sign */

/* A receive's pattern is a set of these. */
enum {
    TW_MTL_ANY_TAG = 1,
    TW_MTL_ANY_SOURCE = 2,
    TW_MTL_PATTERNS = 4,
};

/* Active messages. A send's id, or a receive's, is the address of its request. */
enum {
    TW_MTL_AM_RELEASE, /* the send's id: ends a synchronous or rendezvous send */
    TW_MTL_AM_ACCEPT,  /* the send's id and the receive's: starts a stream */
    TW_MTL_AM_PIECE,   /* the receive's id, and the stream's next bytes */
};

/* For the main path and then the neighbours', the device's address and the iface's follow. */
struct tw_mtl_address {
    uint32_t version;
    struct {
        uint8_t device;
        uint8_t iface;
    } lengths[2]; /* zero for a path that is not open */
    uint8_t bytes[];
};

#define TW_MTL_KEY_SIZE 4

/*
 * Describes a long message that is still with its sender. It is the header of a software
 * rendezvous, which carries whatever the NIC cannot fetch in one piece.
 */
struct tw_mtl_offer {
    uint64_t send_id;
    uint64_t address;
    uint64_t length;
    uint8_t packed_key[TW_MTL_KEY_SIZE];
    uint8_t is_stream; /* the data has gaps, and so neither an address nor a key */
    uint8_t reserved[3];
};
_Static_assert(sizeof(struct tw_mtl_offer) == 32, "offer size");

/*
 * Open MPI's own tags go down to -INT_MAX, and so do not fit the field. Nonblocking collectives
 * count down through the upper half of the negative numbers, and neighbourhood collectives use the
 * start of the lower half. Each half is folded into a range of this size at the bottom of the
 * field.
 */
#define TW_MTL_FOLD_RANGE (1 << (TW_MTL_TAG_BITS - 3))

/* Ends the job. MPI's own check refuses such a tag first, unless it is switched off. */
_Noreturn void tw_mtl_refuse_tag(int tag) __attribute__((cold));

static inline int tw_mtl_tag_fold(int tag)
{
    if (tag > 0)
        tw_mtl_refuse_tag(tag);

    const int range = tag > -(INT_MAX / 2) ? 2 : 3;

    return -(range * TW_MTL_FOLD_RANGE + -tag % TW_MTL_FOLD_RANGE);
}

static inline uint64_t tw_mtl_tag_pack(uint32_t context, int source, int tag)
{
    if (tw_unlikely(tag <= -2 * TW_MTL_FOLD_RANGE || tag > TW_MTL_MAX_TAG))
        tag = tw_mtl_tag_fold(tag);
    return ((uint64_t)context << TW_MTL_SOURCE_BITS | (uint32_t)source) << TW_MTL_TAG_BITS |
           (tag & ((1 << TW_MTL_TAG_BITS) - 1));
}

static inline int tw_mtl_tag_source(uint64_t tag)
{
    return (int)(tag >> TW_MTL_TAG_BITS) & TW_MTL_MAX_SOURCE;
}

static inline int tw_mtl_tag_value(uint64_t tag)
{
    return (int32_t)((uint32_t)tag << (32 - TW_MTL_TAG_BITS)) >> (32 - TW_MTL_TAG_BITS);
}

/* The sign stays in every mask: collectives use negative tags, which MPI_ANY_TAG must not match. */
static inline uint64_t tw_mtl_pattern_mask(unsigned pattern)
{
    static const uint64_t masks[TW_MTL_PATTERNS] = {
        UINT64_MAX,
        [TW_MTL_ANY_TAG] = ~TW_MTL_TAG_FIELD,
        [TW_MTL_ANY_SOURCE] = ~TW_MTL_SOURCE_FIELD,
        [TW_MTL_ANY_TAG | TW_MTL_ANY_SOURCE] = ~(TW_MTL_TAG_FIELD | TW_MTL_SOURCE_FIELD),
    };

    return masks[pattern];
}
