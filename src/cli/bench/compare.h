/* SPDX-License-Identifier: BSD-3-Clause */
/* The rule that turns a row's samples into figures. It never looks at a time to choose a sample. */
#pragma once

#include "cli/bench/plan.h"

struct tw_bench_figure {
    int rounds;      /* that had like samples; 0 if the column does not have the row */
    double median;   /* nanoseconds */
    double low;      /* the first quartile of the rounds */
    double high;     /* the third */
    double crossing; /* typical of the samples; 0 if they are unlike, or there is none */
    double ratio;    /* to the fastest stock transport; 0 without one */
    bool is_supported;
};

/* Fills one figure for each of the plan's columns. */
void tw_bench_compare(const struct tw_bench_plan *plan, size_t row,
                      struct tw_bench_figure *figures);

/* The median time and crossing of all the round's samples, like or not. */
struct tw_bench_sample tw_bench_round_median(const struct tw_bench_round *round);
