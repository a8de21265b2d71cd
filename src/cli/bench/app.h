/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire bench --app`: times the user's own job, plain and by each route. */
#pragma once

#include "cli/bench/plan.h"

/* Prints the verdict, and returns the exit status: a failure if the job ever failed. */
int tw_bench_app_run(const struct tw_bench_plan *plan);
