/* SPDX-License-Identifier: BSD-3-Clause */
/* Statistics of samples. */
#include "cli/bench/sample.h"

#include <stdlib.h>

static int value_compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double tw_bench_quantile(double *values, size_t count, double fraction)
{
    const double place = fraction * (double)(count - 1);
    const size_t below = (size_t)place;

    qsort(values, count, sizeof(*values), value_compare);
    if (below + 1 == count)
        return values[below];
    return values[below] + (values[below + 1] - values[below]) * (place - (double)below);
}
