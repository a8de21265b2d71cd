/* SPDX-License-Identifier: BSD-3-Clause */
/* Monotonic time in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define TW_MICROSECOND UINT64_C(1000)
#define TW_MILLISECOND UINT64_C(1000000)
#define TW_SECOND      UINT64_C(1000000000)

static inline uint64_t tw_read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * TW_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t tw_now(void)
{
    return tw_read_clock(CLOCK_MONOTONIC);
}

/* Several times cheaper, and some milliseconds behind. */
static inline uint64_t tw_coarse_now(void)
{
    return tw_read_clock(CLOCK_MONOTONIC_COARSE);
}
