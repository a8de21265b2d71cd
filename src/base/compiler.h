/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * src/base has small helpers for every layer, and uses nothing but the C library. This header has
 * the compiler hints and the arithmetic.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TW_CACHE_LINE 64

#define tw_likely(x)   __builtin_expect(!!(x), 1)
#define tw_unlikely(x) __builtin_expect(!!(x), 0)
#define TW_INLINE      static inline __attribute__((always_inline))
#define TW_COLD        __attribute__((cold, noinline))
#define TW_NOINLINE    __attribute__((noinline))
#define TW_FLATTEN     __attribute__((flatten))
#define TW_UNUSED      __attribute__((unused))

#define TW_COUNT(array)                        (sizeof(array) / sizeof((array)[0]))
#define tw_container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Prefetches for writing. For baseline x86-64, the builtin would only fetch a shared copy. */
TW_INLINE void tw_prefetch_exclusive(const void *address)
{
#ifdef __x86_64__
    __asm__ volatile("prefetchw %a0" : : "p"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* For the writer of a ring that outgrows the caches: fetches a line well ahead of ENTRY. */
TW_INLINE void tw_prefetch_ring(const void *entry)
{
    __builtin_prefetch((const char *)entry + 16 * TW_CACHE_LINE, 1);
}

static inline size_t tw_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t tw_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Compares running numbers, which wrap. */
static inline bool tw_is_before(uint32_t number, uint32_t other)
{
    return (int32_t)(number - other) < 0;
}

static inline size_t tw_align_up(size_t value, size_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static inline bool tw_is_power_of_two(size_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

static inline size_t tw_power_of_two_at_least(size_t value)
{
    return value <= 1 ? 1 : (size_t)1 << (64 - __builtin_clzll(value - 1));
}
