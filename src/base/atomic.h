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
    uint64_t wide = 0;
    uint32_t narrow = 0;

    if (size == sizeof(wide)) {
        while (
            !atomic_compare_exchange_weak((_Atomic uint64_t *)word, &wide, result(operation, wide)))
            continue;
        return wide;
    }
    while (
        !atomic_compare_exchange_weak((_Atomic uint32_t *)word, &narrow, result(operation, narrow)))
        continue;
    return narrow;
}
