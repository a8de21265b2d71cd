/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs one job of the benchmark, and files what it prints. */
#include "config.h"

#include "cli/bench/launch.h"

#include "cli/bench/sample.h"
#include "cli/cli.h"
#include "cli/paths.h"

#include <stdlib.h>
#include <string.h>

#define JOB_SECONDS   "1800"
#define COUNTERS_LINE "tagwire: device="
#define NOTICE_LINE   "tagwire: running "

/* What `tagwire env` may have left in the user's shell. */
#define WITHOUT_TAGWIRE                                                                            \
    "-u LD_PRELOAD -u UCX_RNDV_PERF_DIFF -u OMPI_MCA_mtl "                                         \
    "-u OMPI_MCA_orte_fork_agent -u PRTE_MCA_odls_base_exec_agent"

struct job {
    const struct tw_bench_plan *plan;
    struct tw_bench_transport *transport;
    const size_t *points;
    size_t count;
    bool counted;
    size_t results;
    size_t counter_lines;
};

static void word_print(FILE *command, const char *word)
{
    fputc(' ', command);
    tw_cli_print_quoted(command, word);
}

static void settings_print(FILE *command, const char *settings)
{
    char *words = tw_cli_format("%s", settings);

    for (char *rest = words, *word; (word = strsep(&rest, " "));) {
        if (*word && (*word == '-' || !strchr(word + 1, '=')))
            tw_cli_fail(TW_EXIT_USAGE, "bad value '%s' for --also; it takes NAME=VALUE", word);
        if (*word)
            word_print(command, word);
    }
    free(words);
}

static void mpirun_print(FILE *command, const struct job *job)
{
#ifdef TW_MPIRUN
    const int ranks = tw_bench_point_ranks(&job->plan->points[job->points[0]]);
    char *program = tw_paths_program("tagwire-bench-mpi");

    word_print(command, TW_MPIRUN);
    fprintf(command, " --allow-run-as-root --timeout " JOB_SECONDS " -n %d", ranks);
    if (!job->transport->device && strstr(job->transport->settings, "UCX_TLS="))
        fputs(" -x UCX_TLS", command);
    if (!*job->plan->mpirun_options)
        fprintf(command, " --oversubscribe%s",
                ranks == 2 ? " --bind-to core:overload-allowed" : "");
    for (char **option = job->plan->mpirun_options; *option; option++)
        word_print(command, *option);
    word_print(command, program);
    free(program);
#else
    (void)command, (void)job;
    tw_cli_fail(EXIT_FAILURE, "this build found no Open MPI (Debian: libopenmpi-dev; elsewhere: "
                              "--with-ompi=DIR), so only `tagwire bench list` can run");
#endif
}

static char *command_build(const struct job *job)
{
    const struct tw_bench_transport *transport = job->transport;
    char *text;
    size_t size;
    FILE *command = open_memstream(&text, &size);

    if (!command)
        tw_cli_fail(EXIT_FAILURE, "out of memory");
    /* On one host, other BTLs would only slow ob1's polling and every job's start. */
    fprintf(command, "exec env %s%s", transport->device ? "" : WITHOUT_TAGWIRE,
            *job->plan->mpirun_options ? "" : " OMPI_MCA_btl=self,vader");
    settings_print(command, transport->settings);
    if (transport->device) {
        word_print(command, tw_paths_command());
        fprintf(command, " run%s --device", job->counted ? " --stats" : "");
        word_print(command, transport->device);
        fputs(" --via", command);
        word_print(command, transport->via ?: "ucx");
    }
    if (tw_bench_transport_is_below_mpi(transport)) {
        word_print(command, tw_paths_command());
        fputs(" bench-list", command);
    } else {
        mpirun_print(command, job);
    }
    if (job->counted)
        fputs(" " TW_BENCH_ONCE, command);
    for (size_t i = 0; i < job->count; i++) {
        const struct tw_bench_point *point = &job->plan->points[job->points[i]];

        fprintf(command, " %s:%d", point->workload->name, point->value);
    }
    fputs(" 2>&1 </dev/null", command);
    fclose(command);
    return text;
}

static void counters_add(struct tw_bench_cell *cell, const char *line)
{
    sscanf(line, COUNTERS_LINE "%31s", cell->device);
    for (size_t i = 0; i < TW_BENCH_COUNTERS; i++)
        cell->counters[i] += tw_cli_sum_counter(tw_bench_counter_names[i], line);
}

static void line_file(struct job *job, const char *line)
{
    double nanoseconds, seconds;

    if (tw_cli_starts_with(line, NOTICE_LINE)) {
        fputs(line, stderr);
        tw_cli_fail(EXIT_FAILURE, "the job over %s took another route", job->transport->name);
    }
    if (tw_cli_starts_with(line, COUNTERS_LINE)) {
        if (job->counted)
            counters_add(&job->transport->cells[job->points[0]], line);
        job->counter_lines++;
    } else if (job->results < job->count &&
               sscanf(line, TW_BENCH_RESULT, &nanoseconds, &seconds) == 2) {
        struct tw_bench_cell *cell = &job->transport->cells[job->points[job->results++]];

        if (job->counted)
            return;
        cell->nanoseconds[cell->rounds++] = nanoseconds;
        cell->too_slow_to_repeat = seconds >= TW_BENCH_SLOW_SECONDS;
    } else {
        fputs(line, stderr);
    }
}

static void job_run(struct job *job)
{
    char *command = command_build(job);
    FILE *output = popen(command, "re");
    char *line = NULL;
    size_t size = 0;

    if (!output)
        tw_cli_fail(EXIT_FAILURE, "cannot start a shell: %m");
    while (getline(&line, &size, output) >= 0)
        line_file(job, line);
    if (pclose(output) != 0 || job->results < job->count)
        tw_cli_fail(EXIT_FAILURE, "the job over %s failed after %zu of its %zu measurements",
                    job->transport->name, job->results, job->count);
    if (job->counted && !job->counter_lines)
        tw_cli_fail(EXIT_FAILURE, "the job over %s did not use Tagwire", job->transport->name);
    free(line);
    free(command);
}

void tw_bench_launch_timed(const struct tw_bench_plan *plan, struct tw_bench_transport *transport,
                           const size_t *points, size_t count)
{
    job_run(&(struct job){plan, transport, points, count, .counted = false});
}

void tw_bench_launch_counted(const struct tw_bench_plan *plan, struct tw_bench_transport *transport,
                             size_t point)
{
    job_run(&(struct job){plan, transport, &point, 1, .counted = true});
}
