/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies data into or out of memory that another core uses too. */
#pragma once

#include "base/copy.h"

/* Below this, a string move takes longer to start than a loop takes to finish. */
#define SN_SHORTEST_STRING_MOVE 2048

/* Uncached stores end with a wait for main memory, which a shorter copy cannot make up for. */
#define SN_SHORTEST_UNCACHED 2048

#ifdef __x86_64__
#define SN_HAS_UNCACHED_STORES true
#else
#define SN_HAS_UNCACHED_STORES false
#endif

void sn_copy_long(void *to, const void *from, size_t length);
/* Writes past the caches. The ranges must not overlap. No later store is seen before its own. */
void sn_copy_uncached(void *to, const void *from, size_t length);

/* The two ranges may overlap. */
TW_INLINE void sn_copy(void *to, const void *from, size_t length)
{
    if (length >= SN_SHORTEST_STRING_MOVE)
        sn_copy_long(to, from, length);
    else
        tw_copy(to, from, length);
}

/* Copies into an inbox, with the stores that stores.h has chosen. */
TW_INLINE void sn_copy_to_peer(void *to, const void *from, size_t length, bool is_uncached)
{
    if (is_uncached && length >= SN_SHORTEST_UNCACHED)
        sn_copy_uncached(to, from, length);
    else
        sn_copy(to, from, length);
}
