/* SPDX-License-Identifier: BSD-3-Clause */
/* What every unit test includes. */
#pragma once

#include "base/compiler.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(TW_UNUSED void **state)

/* For set-up calls, whose cause is in ERROR. */
#define assert_works(call, error)                                                                  \
    do {                                                                                           \
        if ((call) != 0) {                                                                         \
            fail_msg("%s: %s", #call, (error).text);                                               \
            __builtin_unreachable();                                                               \
        }                                                                                          \
    } while (0)

/* Uniform in [0, BOUND), and the same on every machine. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((*seed >> 32) * bound >> 32);
}
