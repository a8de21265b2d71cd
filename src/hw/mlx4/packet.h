/* SPDX-License-Identifier: BSD-3-Clause */
/* The Ethernet, IP and UDP headers that a raw packet QP carries, and their checksums. */
#pragma once

#include "base/compiler.h"

#include <endian.h>
#include <linux/if_ether.h>
#include <linux/types.h>
#include <netinet/in.h>
#include <string.h>

#define TW_IPV4_PLAIN         0x45 /* version 4, and a header without options */
#define TW_IPV4_DONT_FRAGMENT 0x4000
#define TW_IPV4_FRAGMENT_MASK 0x3fff /* the offset, and "more fragments" */

struct tw_ipv4 {
    uint8_t version_length;
    uint8_t service;
    __be16 length;
    __be16 id;
    __be16 fragment;
    uint8_t time_to_live;
    uint8_t protocol;
    __be16 checksum;
    __be32 source;
    __be32 destination;
} __attribute__((packed));
_Static_assert(sizeof(struct tw_ipv4) == 20, "IPv4 header size");

struct tw_udp {
    __be16 source;
    __be16 destination;
    __be16 length;
    __be16 checksum;
} __attribute__((packed));
_Static_assert(sizeof(struct tw_udp) == 8, "UDP header size");

/* The sum of the 32-bit words in LINES cache lines, which are fewer than 2^24. */
static inline uint64_t tw_checksum_lines(const uint8_t *bytes, size_t lines)
{
    typedef uint64_t pair __attribute__((vector_size(16)));
    pair wholes[4] = {0};
    pair highs[4] = {0};

    for (size_t line = 0; line < lines; line++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++, bytes += sizeof(pair)) {
            pair words;

            memcpy(&words, bytes, sizeof(words));
            wholes[i] += words;
            highs[i] += words >> 32;
        }
    }
    /* The whole words have overflowed, but what is left without the high halves is exact. */
    const pair high = highs[0] + highs[1] + highs[2] + highs[3];
    const pair sum = wholes[0] + wholes[1] + wholes[2] + wholes[3] - (high << 32) + high;

    return sum[0] + sum[1];
}

/* Adds bytes to a ones' complement sum (RFC 1071), which stays in memory order. */
TW_INLINE uint64_t tw_checksum_add(uint64_t sum, const void *bytes, size_t length)
{
    const uint8_t *at = bytes;
    uint64_t carries = 0;
    uint64_t word;

    if (length / TW_CACHE_LINE >= 4) {
        carries = tw_checksum_lines(at, length / TW_CACHE_LINE);
        at += length - length % TW_CACHE_LINE;
        length %= TW_CACHE_LINE;
    }
    for (; length >= sizeof(word); at += sizeof(word), length -= sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        carries += __builtin_add_overflow(sum, word, &sum);
    }
    for (; length >= 2; at += 2, length -= 2)
        carries += (uint16_t)htole16(at[0] | at[1] << 8);
    if (length)
        carries += htole16(at[0]);
    return (sum >> 32) + (uint32_t)sum + carries;
}

/* What belongs in the checksum field; 0 if the sum covered a correct one. */
TW_INLINE __be16 tw_checksum_finish(uint64_t sum)
{
    uint32_t half;
    const uint32_t carry = __builtin_add_overflow((uint32_t)sum, (uint32_t)(sum >> 32), &half);

    half += carry;
    return (__be16) ~((half + (half << 16 | half >> 16)) >> 16);
}

/* The sum of a UDP or TCP segment with its pseudo-header. ADDRESSES are both, as in the packet. */
TW_INLINE __be16 tw_checksum_segment(const void *addresses, size_t addresses_size, uint8_t protocol,
                                     const void *segment, size_t length)
{
    const uint64_t pseudo =
        tw_checksum_add((uint64_t)htobe16(protocol) + htobe16(length), addresses, addresses_size);

    return tw_checksum_finish(tw_checksum_add(pseudo, segment, length));
}
