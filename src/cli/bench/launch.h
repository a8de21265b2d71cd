/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the jobs of the benchmark, and files what they print in the plan. Exits if one fails. */
#pragma once

#include "cli/bench/plan.h"

/* One round of every row. The columns take turns, a sample at a time. */
void tw_bench_launch_round(const struct tw_bench_plan *plan, size_t round);

/* Counters come out when a job ends, so the row gets a job of its own, which is not timed. */
void tw_bench_launch_counted(const struct tw_bench_plan *plan, struct tw_bench_column *column,
                             size_t row);
