/* SPDX-License-Identifier: BSD-3-Clause */
/* The message formats, the same on every family. docs/internals/wire.md describes them. */
#pragma once

#include "base/compiler.h"

#include <endian.h>
#include <infiniband/tm_types.h>
#include <stdint.h>
#include <string.h>

/* Goes up with every change to a message, an address or a key. */
#define TW_WIRE_VERSION 4

#define TW_HEADER_SIZE 16

/* What follows IBV_TMH_NO_TAG. */
enum tw_untagged_kind {
    TW_UNTAGGED_AM = 0,
    TW_UNTAGGED_PORT = 1, /* and above: a port's own, never delivered */
};

struct tw_untagged {
    uint8_t opcode; /* IBV_TMH_NO_TAG */
    uint8_t kind;
    uint8_t am_id;
    uint8_t reserved[5];
};
_Static_assert(sizeof(struct tw_untagged) == 8, "untagged header size");

/* A struct tw_untagged as one word. */
TW_INLINE __be64 tw_untagged_word(uint8_t kind, uint8_t am_id)
{
    return htobe64((uint64_t)(IBV_TMH_NO_TAG << 16 | kind << 8 | am_id) << 40);
}

/*
 * The first 16 bytes of a short message, passed by value in two registers. A union or an array
 * would go through the stack, by a load wider than its stores. Such a load waits for all earlier
 * stores, and the last message's are to another core's cache lines.
 */
struct tw_header {
    __be64 first;
    __be64 second;
};
_Static_assert(sizeof(struct tw_header) == TW_HEADER_SIZE, "header size");

TW_INLINE void tw_header_store(uint8_t *to, struct tw_header header)
{
    memcpy(to, &header.first, sizeof(header.first));
    memcpy(to + sizeof(header.first), &header.second, sizeof(header.second));
}

/*
 * A rendezvous request is a TMH, an RVH, the port's return address and the user's header, in at
 * most 64 bytes. UCP's header needs one byte more than that leaves, so tmh.reserved carries the
 * header's length and its first two bytes.
 */
#define TW_RETURN_ADDRESS_MAX 16
#define TW_RNDV_HEADER_IN_TMH 2
#define TW_RNDV_HEADER_MAX    (TW_RNDV_HEADER_IN_TMH + 16)

struct tw_rndv_request {
    struct ibv_tmh tmh;
    struct ibv_rvh rvh;
    uint8_t rest[TW_RETURN_ADDRESS_MAX + TW_RNDV_HEADER_MAX - TW_RNDV_HEADER_IN_TMH];
};
_Static_assert(sizeof(struct tw_rndv_request) == 64, "rendezvous request size");

/*
 * An eager message's 64-bit immediate value has its upper half in tmh.app_ctx and its lower half
 * in the message's immediate data, which is left out when the whole value is 0. Immediate data
 * with both halves 0 marks the request of a software rendezvous, whose payload is the user's
 * header. UCP puts its keys there, and that of a GPU buffer alone has 200 bytes.
 */
#define TW_SOFTWARE_RNDV_MAX 512
