/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses the like samples of a row, and compares its columns on those. */
#include "cli/bench/compare.h"

#include "cli/bench/statistics.h"

#include <limits.h>

#define BAND_WIDTH        1.5  /* crossings within this factor are alike */
#define ANY_BAND          (-1) /* in place of a band's start: every sample counts */
#define SUPPORTING_ROUNDS 3
#define SUPPORTING_RANGE  1.25 /* between the quartiles of the rounds' ratios, at most */

static bool crossing_is_in(double crossing, double band)
{
    return band == ANY_BAND || (crossing >= band && crossing <= band * BAND_WIDTH);
}

/* The median of the round's samples in the band; returns how many those are. */
static int round_reduce(const struct tw_bench_round *round, double band,
                        struct tw_bench_sample *median)
{
    double times[TW_BENCH_SAMPLES], crossings[TW_BENCH_SAMPLES];
    int count = 0;

    for (const struct tw_bench_sample *sample = round->samples;
         sample < round->samples + round->count; sample++) {
        if (crossing_is_in(sample->crossing_before, band) &&
            crossing_is_in(sample->crossing_after, band)) {
            times[count] = sample->nanoseconds;
            crossings[count++] = sample->crossing_after;
        }
    }
    if (count && median) {
        median->nanoseconds = tw_bench_quantile(times, count, 0.5);
        median->crossing_after = tw_bench_quantile(crossings, count, 0.5);
    }
    return count;
}

struct tw_bench_sample tw_bench_round_median(const struct tw_bench_round *round)
{
    struct tw_bench_sample median = {0};

    round_reduce(round, ANY_BAND, &median);
    return median;
}

/* A band scores by the rounds that it leaves its poorest column, and then by its samples. */
static long band_score(const struct tw_bench_plan *plan, size_t row, double band)
{
    long fewest_rounds = TW_BENCH_MAX_ROUNDS, samples = 0;

    for (size_t i = 0; i < plan->column_count; i++) {
        const struct tw_bench_cell *cell = &plan->columns[i].cells[row];
        long rounds = 0;

        for (int round = 0; round < cell->round_count; round++) {
            const int count = round_reduce(&cell->rounds[round], band, NULL);

            rounds += count > 0;
            samples += count;
        }
        if (cell->round_count && rounds < fewest_rounds)
            fewest_rounds = rounds;
    }
    return fewest_rounds ? fewest_rounds * SHRT_MAX + samples : 0;
}

/* Tries a band from each sample's lower crossing. ANY_BAND if none has samples of every column. */
static double band_choose(const struct tw_bench_plan *plan, size_t row)
{
    double best = ANY_BAND;
    long best_score = 0;

    for (size_t i = 0; i < plan->column_count; i++) {
        const struct tw_bench_cell *cell = &plan->columns[i].cells[row];

        for (int round = 0; round < cell->round_count; round++) {
            for (int n = 0; n < cell->rounds[round].count; n++) {
                const struct tw_bench_sample *sample = &cell->rounds[round].samples[n];
                const double band = sample->crossing_before < sample->crossing_after
                                        ? sample->crossing_before
                                        : sample->crossing_after;
                const long score = band_score(plan, row, band);

                if (score > best_score) {
                    best_score = score;
                    best = band;
                }
            }
        }
    }
    return best;
}

static struct tw_bench_figure cell_reduce(const struct tw_bench_cell *cell, double band)
{
    double times[TW_BENCH_MAX_ROUNDS], crossings[TW_BENCH_MAX_ROUNDS];
    struct tw_bench_figure figure = {0};
    struct tw_bench_sample median;

    for (int round = 0; round < cell->round_count; round++) {
        if (round_reduce(&cell->rounds[round], band, &median)) {
            times[figure.rounds] = median.nanoseconds;
            crossings[figure.rounds++] = median.crossing_after;
        }
    }
    if (figure.rounds) {
        figure.low = tw_bench_quantile(times, figure.rounds, 0.25);
        figure.median = tw_bench_quantile(times, figure.rounds, 0.5);
        figure.high = tw_bench_quantile(times, figure.rounds, 0.75);
        figure.crossing = band == ANY_BAND ? 0 : tw_bench_quantile(crossings, figure.rounds, 0.5);
    }
    return figure;
}

/* The samples of one round were taken in turns, so their ratio is steadier than either time. */
static void ratio_settle(const struct tw_bench_cell *cell, const struct tw_bench_cell *stock,
                         double band, struct tw_bench_figure *figure)
{
    double ratios[TW_BENCH_MAX_ROUNDS];
    struct tw_bench_sample own, other;
    size_t count = 0;

    for (int round = 0; round < cell->round_count && round < stock->round_count; round++) {
        if (round_reduce(&cell->rounds[round], band, &own) &&
            round_reduce(&stock->rounds[round], band, &other))
            ratios[count++] = own.nanoseconds / other.nanoseconds;
    }
    if (count < SUPPORTING_ROUNDS)
        return;
    figure->ratio = tw_bench_quantile(ratios, count, 0.5);
    figure->is_supported =
        band != ANY_BAND && tw_bench_quantile(ratios, count, 0.75) <=
                                SUPPORTING_RANGE * tw_bench_quantile(ratios, count, 0.25);
}

void tw_bench_compare(const struct tw_bench_plan *plan, size_t row, struct tw_bench_figure *figures)
{
    const double band = band_choose(plan, row);
    const struct tw_bench_figure *stock = NULL;

    for (size_t i = 0; i < plan->column_count; i++) {
        figures[i] = cell_reduce(&plan->columns[i].cells[row], band);
        if (!plan->columns[i].device && figures[i].rounds &&
            (!stock || figures[i].median < stock->median))
            stock = &figures[i];
    }
    for (size_t i = 0; stock && i < plan->column_count; i++) {
        figures[i].ratio = figures[i].median / stock->median;
        figures[i].is_supported = &figures[i] == stock;
        if (&figures[i] != stock)
            ratio_settle(&plan->columns[i].cells[row], &plan->columns[stock - figures].cells[row],
                         band, &figures[i]);
    }
}
