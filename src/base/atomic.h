/* SPDX-License-Identifier: BSD-3-Clause */
/* Any operation on a word of memory, made atomic. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

/* Replaces the 4 or 8 bytes at WORD with what RESULT makes of them. Returns the old value. */
TW_INLINE uint64_t tw_atomic_update(void *word, size_t size,
                                    uint64_t (*result)(const void *operation, uint64_t old),
                                    const void *operation)
{
    /* For writing, or a line that others use would cross twice. */
    tw_prefetch_exclusive(word);

    if (size == sizeof(uint64_t)) {
        uint64_t wide = atomic_load_explicit((_Atomic uint64_t *)word, memory_order_relaxed);

        while (
            !atomic_compare_exchange_weak((_Atomic uint64_t *)word, &wide, result(operation, wide)))
            continue;
        return wide;
    }
    uint32_t narrow = atomic_load_explicit((_Atomic uint32_t *)word, memory_order_relaxed);

    while (
        !atomic_compare_exchange_weak((_Atomic uint32_t *)word, &narrow, result(operation, narrow)))
        continue;
    return narrow;
}
