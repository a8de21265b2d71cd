/* SPDX-License-Identifier: BSD-3-Clause */
/* Two processes, joined through UCP. The leader keeps the time, and starts every exchange. */
#pragma once

#include "cli/bench/measure.h"

#include <stddef.h>
#include <ucp/api/ucp.h>

/* What the two share outside UCP. The arrays have an entry for each, the leader's first. */
struct tw_bench_board {
    struct tw_bench_lines lines;
    struct tw_bench_turns turns;
    _Atomic uint64_t arrivals[2];
    uint64_t values[2][2];
    char notes[2][8192];
};

struct tw_bench_pair {
    int self; /* 0 in the leader, 1 in the follower */
    struct tw_bench_board *board;
    uint64_t features; /* of the open context, or 0 */
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_ep_h peer;
};

extern struct tw_bench_pair tw_bench_pair;

/* Returns in both processes, each on a core of its own. If either fails, both end. */
void tw_bench_pair_fork(void);
void tw_bench_pair_join(void);

/* Reconnects with these UCP features unless it has them already. With 0 it only closes. */
void tw_bench_pair_connect(uint64_t features);

/* Hands the other process LENGTH bytes, and returns what it handed over. */
const void *tw_bench_pair_swap(const void *note, size_t length);

/* These two are those of struct tw_bench_meter. */
uint64_t tw_bench_pair_agree(uint64_t value);
void tw_bench_pair_progress(void);

/* Waits for what a UCP call returned, asleep if the context has UCP_FEATURE_WAKEUP. */
void tw_bench_pair_finish(ucs_status_ptr_t request, const char *action);
