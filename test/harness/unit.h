/* SPDX-License-Identifier: BSD-3-Clause */
/* What every unit test includes. */
#pragma once

#include "base/compiler.h"
#include "device/device.h"
#include "test/harness/settings.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(TW_UNUSED void **state)

/* For cmocka's table: a test between its file's set_up and tear_down. */
#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

/* For set-up calls, whose cause is in ERROR. */
#define assert_works(call, error)                                                                  \
    do {                                                                                           \
        if ((call) != 0) {                                                                         \
            fail_msg("%s: %s", #call, (error).text);                                               \
            __builtin_unreachable();                                                               \
        }                                                                                          \
    } while (0)

static inline struct tw_mr *must_register(struct tw_device *device, void *start, size_t length,
                                          unsigned access)
{
    struct tw_error error;
    struct tw_mr *mr = device->ops->register_memory(device, start, length, access, &error);

    assert_works(!mr, error);
    return mr;
}

/* Uniform in [0, BOUND), and the same on every machine. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((*seed >> 32) * bound >> 32);
}
