/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the results of `tagwire bench`. */
#pragma once

#include "cli/bench/plan.h"

void tw_bench_report_tables(const struct tw_bench_plan *plan, FILE *out);
void tw_bench_report_csv(const struct tw_bench_plan *plan, FILE *out);

/* One line that names this host's CPU. */
void tw_bench_report_cpu(FILE *out);
