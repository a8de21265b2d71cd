/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire bench`: the rounds, in which the transports take turns. */
#include "cli/bench/launch.h"
#include "cli/bench/report.h"
#include "cli/cli.h"

#include <stdlib.h>
#include <unistd.h>

static bool point_is_for(const struct tw_bench_point *point,
                         const struct tw_bench_transport *transport)
{
    return point->workload->below_mpi == tw_bench_transport_is_below_mpi(transport);
}

/* A terminal gets one line that changes. The cursor stays at its start, for any message. */
static void progress_show(const char *stage, size_t step, size_t steps, const char *name)
{
    fprintf(stderr, isatty(STDERR_FILENO) ? "%s %zu of %zu: %s\033[K\r" : "%s %zu of %zu: %s\n",
            stage, step + 1, steps, name);
}

/* Points that need the same number of ranks share a job. */
static void transport_time(const struct tw_bench_plan *plan, struct tw_bench_transport *transport,
                           size_t round)
{
    size_t points[plan->point_count + 1];
    size_t count = 0;

    for (size_t i = 0; i < plan->point_count; i++) {
        const struct tw_bench_point *point = &plan->points[i];

        if (point_is_for(point, transport) && !transport->cells[i].too_slow_to_repeat)
            points[count++] = i;
    }
    if (count)
        progress_show("round", round, plan->rounds, transport->name);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && tw_bench_point_ranks(&plan->points[points[end]]) ==
                                  tw_bench_point_ranks(&plan->points[points[first]]))
            end++;
        tw_bench_launch_timed(plan, transport, points + first, end - first);
    }
}

/* Counters come out when a job ends, so each point gets a job of its own, which is not timed. */
static void point_count(const struct tw_bench_plan *plan, size_t point)
{
    progress_show("counters", point, plan->point_count, plan->points[point].workload->name);
    for (size_t i = 0; i < plan->transport_count; i++) {
        struct tw_bench_transport *transport = &plan->transports[i];

        if (transport->device && point_is_for(&plan->points[point], transport))
            tw_bench_launch_counted(plan, transport, point);
    }
}

int tw_bench_main(int argc, char **argv)
{
    struct tw_bench_plan plan;

    tw_bench_plan_parse(&plan, argc, argv);
    /* The counters come first: they prove that Tagwire runs, before the long part. */
    for (size_t point = 0; point < plan.point_count; point++)
        point_count(&plan, point);
    /* Each round starts with another transport, so that none is always first or last. */
    for (size_t round = 0; round < (size_t)plan.rounds; round++) {
        for (size_t turn = 0; turn < plan.transport_count; turn++)
            transport_time(&plan, &plan.transports[(round + turn) % plan.transport_count], round);
    }
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);

    if (plan.table)
        tw_bench_report_tables(&plan, plan.table);
    if (plan.csv)
        tw_bench_report_csv(&plan, plan.csv);
    tw_bench_plan_cleanup(&plan);
    if (fflush(NULL))
        tw_cli_fail(EXIT_FAILURE, "cannot write the results: %m");
    return EXIT_SUCCESS;
}
