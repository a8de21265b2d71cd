/* SPDX-License-Identifier: BSD-3-Clause */
/* Faults at the uct_iface. test/uct/main.c runs each on every software device. */
#pragma once

#include "test/uct/cases.h"

extern const struct tw_case tw_death_cases[];
extern const struct tw_case tw_flood_cases[];
extern const struct tw_case tw_killed_cases[];
extern const struct tw_case tw_overrun_cases[];
extern const struct tw_case tw_stranger_cases[];
