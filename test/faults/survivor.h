/* SPDX-License-Identifier: BSD-3-Clause */
/* What rank 0 does in the cases where it loses its peer. */
#pragma once

#include "test/faults/cases.h"

#define KILLED(function, ...) TW_CASE_PRINTING(function, "", .kills_rank_1 = true, __VA_ARGS__)

/* There will be no more barriers, not even when the node closes. */
void survivor_hang_up(struct tw_node *node);
/* Asks after the peer until the error handler has run. */
void survivor_await_failure(struct tw_node *node);
/* The endpoint has failed, once and for good, and the iface still carries a rendezvous. */
void survivor_require_recovery(struct tw_node *node);
