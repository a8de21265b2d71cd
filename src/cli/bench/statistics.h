/* SPDX-License-Identifier: BSD-3-Clause */
/* Statistics for a handful of values, which assume nothing about their distribution. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct tw_bench_interval {
    double low, middle, high;
};

/* Sorts the values, and interpolates: FRACTION 0.5 gives the median. */
double tw_bench_quantile(double *values, size_t count, double fraction);

/*
 * How many times as long the COUNT times in A are as those in B, with a 99% confidence interval.
 * Returns false, and sets only the middle, if there are too few times for that: under five.
 */
bool tw_bench_ratio_estimate(const double *a, const double *b, size_t count,
                             struct tw_bench_interval *ratio);
