/* SPDX-License-Identifier: BSD-3-Clause */
/* Trials that observe how a NIC answers the questions that no public source does. */
#pragma once

#include "cli/check/pair.h"

/* Rank 1 prints its answer in a line that starts so. */
#define TW_OBSERVED "observed: "

/* Each name is a question. It ends with an empty row. */
extern const struct tw_trial tw_rules[];
