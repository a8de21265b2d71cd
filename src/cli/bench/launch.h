/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs one job of the benchmark, and files what it prints. */
#pragma once

#include "cli/bench/plan.h"

/* POINTS index the plan's, and need the same number of ranks. Both exit if the job fails. */
void tw_bench_launch_timed(const struct tw_bench_plan *plan, struct tw_bench_transport *transport,
                           const size_t *points, size_t count);
void tw_bench_launch_counted(const struct tw_bench_plan *plan, struct tw_bench_transport *transport,
                             size_t point);
