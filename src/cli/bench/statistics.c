/* SPDX-License-Identifier: BSD-3-Clause */
/* Quantiles, and the confidence interval of a ratio. */
#include "cli/bench/statistics.h"

#include <stdlib.h>
#include <string.h>

#define TAIL_CHANCE 0.005 /* on each side */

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

/*
 * If A and B do not differ, each order of their values is as likely as any other. The orders in
 * which A wins exactly U of the pairs are counted by a Gaussian binomial coefficient (Mann and
 * Whitney's exact test). This returns how many values of U, from 0, fit into one tail.
 */
static size_t tail_length(size_t count)
{
    const size_t half = count * count / 2;
    long double orders[half + 1], total = 1, tail = 0;
    size_t length = 0;

    memset(orders, 0, sizeof(orders));
    orders[0] = 1;
    for (size_t i = 1; i <= count; i++) {
        for (size_t u = half; u >= count + i; u--)
            orders[u] -= orders[u - count - i];
        for (size_t u = i; u <= half; u++)
            orders[u] += orders[u - i];
        total = total * (count + i) / i;
    }
    while (length <= half && (tail += orders[length]) <= TAIL_CHANCE * total)
        length++;
    return length;
}

/* Hodges and Lehmann's estimate: the median of the ratios of all pairs. */
bool tw_bench_ratio_estimate(const double *a, const double *b, size_t count,
                             struct tw_bench_interval *ratio)
{
    const size_t pairs = count * count, tail = tail_length(count);
    double ratios[pairs];

    for (size_t i = 0; i < pairs; i++)
        ratios[i] = a[i / count] / b[i % count];
    ratio->middle = tw_bench_quantile(ratios, pairs, 0.5);
    if (!tail)
        return false;
    ratio->low = ratios[tail - 1];
    ratio->high = ratios[pairs - tail];
    return true;
}
