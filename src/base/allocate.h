/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory for an object that is made during set-up. */
#pragma once

#include "base/compiler.h"
#include "base/error.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/*
 * Zeroed, on a cache line boundary, and released by free. NULL, with the cause, on failure. Nothing
 * that runs beside UCX may use aligned_alloc: UCX's hooks can replace free and memalign, but not
 * it.
 */
static inline void *tw_allocate(size_t size, struct tw_error *error)
{
    void *memory = memalign(TW_CACHE_LINE, tw_align_up(size, TW_CACHE_LINE));

    if (!memory) {
        tw_error_set_errno(error, "cannot allocate %zu bytes", size);
        return NULL;
    }
    return memset(memory, 0, size);
}
