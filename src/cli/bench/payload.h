/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Senders write their buffers and receivers read them, as applications do, so each cache line of a
 * message really moves between the cores. STEP is the distance between the words that are touched.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define TW_BENCH_PAGE 4096

static inline size_t tw_bench_payload_step(bool thorough)
{
    return thorough ? sizeof(uint64_t) : 64;
}

/*
 * Differs between iterations, slots and senders, so that a stale or misplaced message is noticed.
 */
static inline uint64_t tw_bench_payload_stamp(uint64_t iteration, uint64_t slot, uint64_t sender)
{
    return iteration * 0x9e3779b97f4a7c15 + slot * 0xc2b2ae3d27d4eb4f + sender * 0x165667b19e3779f9;
}

static inline void tw_bench_payload_write(uint8_t *bytes, size_t length, uint64_t stamp,
                                          size_t step)
{
    for (size_t at = 0; at + sizeof(stamp) <= length; at += step)
        memcpy(bytes + at, &(uint64_t){stamp + at}, sizeof(stamp));
    for (size_t at = length - length % sizeof(stamp); at < length; at++)
        bytes[at] = (uint8_t)(stamp + at);
}

static inline bool tw_bench_payload_is_intact(const uint8_t *bytes, size_t length, uint64_t stamp,
                                              size_t step)
{
    uint64_t word, wrong = 0;

    for (size_t at = 0; at + sizeof(word) <= length; at += step) {
        memcpy(&word, bytes + at, sizeof(word));
        wrong |= word ^ (stamp + at);
    }
    for (size_t at = length - length % sizeof(word); at < length; at++)
        wrong |= bytes[at] ^ (uint8_t)(stamp + at);
    return !wrong;
}

/* Whole pages, and at least one. Returns NULL if there is no memory. */
static inline void *tw_bench_payload_allocate(size_t size)
{
    return aligned_alloc(TW_BENCH_PAGE, (size / TW_BENCH_PAGE + 1) * TW_BENCH_PAGE);
}

/* The iterations of a sample for the counters: 4,096 messages, or fewer if they are large. */
static inline int tw_bench_payload_iterations(size_t length, size_t messages)
{
    return (int)((16 << 20) / ((length > 4096 ? length : 4096) * messages)) ?: 1;
}
