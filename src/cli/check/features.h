/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * src/cli/check is `tagwire check`. Each trial runs a scenario in two processes, called nodes, in
 * which rank 0 sends and rank 1 receives. A scenario uses only the public UCT API and the device's
 * survey. test/uct and test/faults write their own scenarios with the same parts.
 *
 * This header lists the command's scenarios.
 */
#pragma once

#include "cli/check/pair.h"

/* Ends with an empty row. */
extern const struct tw_trial tw_features[];

tw_scenario tw_check_active_messages, tw_check_put, tw_check_get, tw_check_atomics,
    tw_check_pending, tw_check_self_sends, tw_check_wakeups;

tw_scenario tw_check_eager_expected, tw_check_eager_unexpected, tw_check_wildcards, tw_check_cancel,
    tw_check_overflow, tw_check_rq_inline;

tw_scenario tw_check_rndv_expected, tw_check_rndv_unexpected, tw_check_rndv_software,
    tw_check_rndv_overlap;
