/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies data into or out of memory that another core uses too. */
#pragma once

#include "base/copy.h"

/* Below this, a string move takes longer to start than a loop takes to finish. */
#define SN_SHORTEST_STRING_MOVE 2048

void sn_copy_long(void *to, const void *from, size_t length);

/* The two ranges may overlap. */
TW_INLINE void sn_copy(void *to, const void *from, size_t length)
{
    if (length >= SN_SHORTEST_STRING_MOVE)
        sn_copy_long(to, from, length);
    else
        tw_copy(to, from, length);
}
