/* SPDX-License-Identifier: BSD-3-Clause */
/* The tests of the uct_iface. main.c runs each on every software device. */
#pragma once

#include "base/compiler.h"
#include "cli/check/pair.h"
#include "cli/check/posted.h"
#include "cli/check/queued.h"

struct tw_case {
    struct tw_trial trial;
    /* Text that the ranks must print. Without it, UCX may log no error or warning. */
    const char *prints;
    bool fails_to_open;
};

#define TW_CASE(function, ...)                                                                     \
    {                                                                                              \
        .trial = {.name = #function, .scenario = function, __VA_ARGS__ }                           \
    }
#define TW_CASE_PRINTING(function, text, ...)                                                      \
    {                                                                                              \
        .trial = {.name = #function, .scenario = function, __VA_ARGS__}, .prints = (text)          \
    }

/* Each ends with an empty row. */
extern const struct tw_case tw_address_cases[];
extern const struct tw_case tw_flush_cases[];
extern const struct tw_case tw_key_cases[];
extern const struct tw_case tw_limit_cases[];
extern const struct tw_case tw_matching_cases[];
extern const struct tw_case tw_pending_cases[];
extern const struct tw_case tw_setting_cases[];
