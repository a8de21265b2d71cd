/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the results of `tagwire bench`. */
#include "cli/bench/report.h"

#include "cli/bench/compare.h"
#include "cli/cli.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEEPEST_SHALLOW_QUEUE 64
#define LARGE_MESSAGE         (1 << 20)

/* One line of a table: a row in one column. */
struct line {
    const struct tw_bench_plan *plan;
    const struct tw_bench_row *row;
    const struct tw_bench_column *column;
    const struct tw_bench_cell *cell;
    struct tw_bench_figure figure;
    bool starts_row;
};

/* The lines of all rows, in order. The last has no row. */
static struct line *lines_build(const struct tw_bench_plan *plan)
{
    struct line *lines = calloc(plan->row_count * plan->column_count + 1, sizeof(*lines));
    struct line *next = lines;
    struct tw_bench_figure figures[plan->column_count];

    tw_cli_require_memory(lines);
    for (size_t row = 0; row < plan->row_count; row++) {
        const struct line *first = next;

        tw_bench_compare(plan, row, figures);
        for (size_t i = 0; i < plan->column_count; i++) {
            const struct tw_bench_column *column = &plan->columns[i];

            if (!figures[i].rounds)
                continue;
            *next = (struct line){plan,       &plan->rows[row], column, &column->cells[row],
                                  figures[i], next == first};
            next++;
        }
    }
    return lines;
}

/* Left out: the gains that would swamp every other row, and what Tagwire has no part in. */
static bool line_is_in_mean(const struct line *line)
{
    const struct tw_bench_workload *workload = line->row->workload;

    return line->figure.ratio &&
           !(workload->axis == TW_BENCH_DEPTH && line->row->value > DEEPEST_SHALLOW_QUEUE) &&
           !(workload->traits & TW_BENCH_BUSY_RECEIVER && line->row->value >= LARGE_MESSAGE) &&
           !(workload->traits & TW_BENCH_MPI_WINDOW && !line->plan->stack.is_mpich);
}

static double line_spread(const struct line *line)
{
    return (line->figure.high - line->figure.low) / line->figure.median;
}

static void names_print(const struct tw_bench_plan *plan, const char *workload, const char *value,
                        const char *column, FILE *out)
{
    size_t workload_width = strlen("workload"), column_width = strlen("transport");

    for (size_t i = 0; i < plan->row_count; i++) {
        if (strlen(plan->rows[i].workload->name) > workload_width)
            workload_width = strlen(plan->rows[i].workload->name);
    }
    for (size_t i = 0; i < plan->column_count; i++) {
        if (strlen(plan->columns[i].name) > column_width)
            column_width = strlen(plan->columns[i].name);
    }
    fprintf(out, "%-*s %10s  %-*s", (int)workload_width, workload, value, (int)column_width,
            column);
}

static void label_print(const struct line *line, bool with_row, FILE *out)
{
    const enum tw_bench_axis axis = line->row->workload->axis;
    const int value = line->row->value;
    const int scale = !value || value % (1 << 10) ? 0 : value % (1 << 20) ? 1 : 2;
    char text[32] = "";

    if (with_row && axis == TW_BENCH_SIZE)
        snprintf(text, sizeof(text), "%d %s", value >> scale * 10,
                 (const char *[]){"B", "KiB", "MiB"}[scale]);
    else if (with_row && axis != TW_BENCH_NO_AXIS)
        snprintf(text, sizeof(text), "%d %s", value, axis == TW_BENCH_DEPTH ? "deep" : "to 1");
    names_print(line->plan, with_row ? line->row->workload->name : "", text, line->column->name,
                out);
}

static void counters_print(const struct tw_bench_plan *plan, const struct line *lines, FILE *out)
{
    const struct tw_bench_row *last_row = NULL;

    for (const struct line *line = lines; line->row; line++) {
        if (!line->cell->is_counted)
            continue;
        if (!last_row) {
            fputs("Counters of one sample, summed over its processes.\n\n", out);
            names_print(plan, "workload", "", "transport", out);
            fprintf(out, " %-9s", "device");
            for (size_t i = 0; i < TW_BENCH_COUNTERS; i++)
                fprintf(out, " %s", tw_bench_counter_names[i]);
            fputc('\n', out);
        }
        label_print(line, line->row != last_row, out);
        fprintf(out, " %-9s", line->column->found_device);
        for (size_t i = 0; i < TW_BENCH_COUNTERS; i++)
            fprintf(out, " %*" PRIu64, (int)strlen(tw_bench_counter_names[i]),
                    line->cell->counters[i]);
        fputc('\n', out);
        last_row = line->row;
    }
    if (last_row)
        fputc('\n', out);
}

static void ratio_print(const struct tw_bench_figure *figure, FILE *out)
{
    const double ratio = figure->ratio;

    if (ratio)
        fprintf(out, " %8.*f%c", ratio < 0.01 ? 4 : 2 + (ratio < 0.1), ratio,
                figure->is_supported ? ' ' : '?');
    else
        fprintf(out, " %8s ", "-");
}

static void time_print(const struct line *line, FILE *out)
{
    const struct tw_bench_figure *figure = &line->figure;

    label_print(line, line->starts_row, out);
    fprintf(out, " %11.1f", figure->median);
    if (figure->rounds > 1)
        fprintf(out, " %6.0f%%", line_spread(line) * 100);
    else
        fprintf(out, " %7s", "once");
    ratio_print(figure, out);
    fprintf(out, "%9.3f", 1e3 / figure->median);
    if (line->row->workload->axis == TW_BENCH_SIZE)
        fprintf(out, " %8.2f", line->row->value / figure->median);
    else
        fprintf(out, " %8s", "-");
    fprintf(out, " %3d/%-2d", figure->rounds, line->cell->round_count);
    if (figure->crossing)
        fprintf(out, " %8.0f\n", figure->crossing);
    else
        fprintf(out, " %8s\n", "-");
}

/* Prints the mean of a column's rows in PROGRAMS, and returns the programs that had any. */
static unsigned mean_print(const struct line *lines, const struct tw_bench_column *column,
                           unsigned programs, const char *title, FILE *out)
{
    const struct line *worst = NULL;
    unsigned found = 0;
    int count = 0, marked = 0;
    double logarithms = 0;

    for (const struct line *line = lines; line->row; line++) {
        if (line->column != column || !(line->row->workload->program & programs) ||
            !line_is_in_mean(line))
            continue;
        found |= line->row->workload->program;
        logarithms += log(line->figure.ratio);
        count++;
        marked += !line->figure.is_supported;
        if (!worst || line->figure.ratio > worst->figure.ratio)
            worst = line;
    }
    if (worst)
        fprintf(out, "%s: geometric mean %.2f of %d row%s (%d marked), worst %.2f%s at %s:%d\n",
                title, exp(logarithms / count), count, count > 1 ? "s" : "", marked,
                worst->figure.ratio, worst->figure.is_supported ? "" : "?",
                worst->row->workload->name, worst->row->value);
    return found;
}

static void means_print(const struct tw_bench_plan *plan, const struct line *lines, FILE *out)
{
    const unsigned both = TW_BENCH_MPI | TW_BENCH_UCP;
    const struct line *line = lines;

    while (line->row && !(line->column->device && line_is_in_mean(line)))
        line++;
    if (!line->row)
        return;
    fprintf(out,
            "\nWithout queues deeper than %d, overlap from 1 MiB, and Open MPI's own windows:\n",
            DEEPEST_SHALLOW_QUEUE);
    for (size_t i = 0; i < plan->column_count; i++) {
        const struct tw_bench_column *column = &plan->columns[i];

        if (column->device && mean_print(lines, column, both, column->name, out) == both) {
            mean_print(lines, column, TW_BENCH_MPI, "  MPI alone", out);
            mean_print(lines, column, TW_BENCH_UCP, "  UCP alone", out);
        }
    }
}

void tw_bench_report_cpu(FILE *out)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    char text[256], name[128] = "unnamed";
    int family = 0, model = 0;

    /* A virtual machine may give many generations one name, so the numbers are shown too. */
    while (file && fgets(text, sizeof(text), file) && text[0] != '\n') {
        sscanf(text, "model name : %127[^\n]", name);
        sscanf(text, "cpu family : %d", &family);
        sscanf(text, "CPU implementer : %i", &family);
        sscanf(text, "model : %d", &model);
        sscanf(text, "CPU part : %i", &model);
    }
    if (file)
        fclose(file);
    fprintf(out, "CPU: %s (family %d, model %d), %ld online.\n", name, family, model,
            sysconf(_SC_NPROCESSORS_ONLN));
}

void tw_bench_report_tables(const struct tw_bench_plan *plan, FILE *out)
{
    struct line *lines = lines_build(plan);
    bool is_soft = false;

    counters_print(plan, lines, out);
    tw_bench_report_cpu(out);
    fprintf(out,
            "Time per message: the median of %d round%s, with payloads written and checked. Seed "
            "%d.\nThe spread is the interquartile range, and the ratio is to the fastest stock "
            "transport;\n? marks one that the rounds do not support. A row compares only samples "
            "with a like\ncrossing, the ns that a cache line takes between the two cores.\n",
            plan->options.rounds, plan->options.rounds > 1 ? "s" : "", plan->options.seed);
    for (size_t i = 0; i < plan->column_count; i++)
        is_soft |= tw_cli_starts_with(plan->columns[i].found_device, "soft-");
    if (is_soft)
        fputs("A soft- device is a model that runs on the CPU: these are not a NIC's figures.\n",
              out);
    fputc('\n', out);
    names_print(plan, "workload", "", "transport", out);
    fprintf(out, " %11s %7s %8s %9s %8s %6s %8s\n", "ns", "spread", "ratio", "Mmsg/s", "GB/s",
            "rounds", "crossing");
    for (const struct line *line = lines; line->row; line++)
        time_print(line, out);
    means_print(plan, lines, out);
    free(lines);
}

static void csv_print(const struct line *line, FILE *out)
{
    static const char *const axis_names[TW_BENCH_AXES] = {"size", "depth", "senders", "none"};
    const struct tw_bench_workload *workload = line->row->workload;
    const struct tw_bench_figure *figure = &line->figure;

    fprintf(out, "%s,%s,%d,", workload->name, axis_names[workload->axis], line->row->value);
    /* Only --also can bring a comma or a quote into a name. */
    for (const char *letter = line->column->name; *letter; letter++)
        fputc(*letter == ',' || *letter == '"' ? ' ' : *letter, out);
    fprintf(out, ",%s,%d,%.1f,%.3f,", line->column->found_device, figure->rounds, figure->median,
            line_spread(line));
    if (figure->ratio)
        fprintf(out, "%.4g", figure->ratio);
    fprintf(out, ",%.0f,", 1e9 / figure->median);
    if (workload->axis == TW_BENCH_SIZE)
        fprintf(out, "%.0f", line->row->value * 1e9 / figure->median);
    for (size_t i = 0; i < TW_BENCH_COUNTERS; i++) {
        fputc(',', out);
        if (line->cell->is_counted)
            fprintf(out, "%" PRIu64, line->cell->counters[i]);
    }
    fprintf(out, ",%.0f,%d,%d,", figure->crossing, figure->is_supported, line_is_in_mean(line));
    for (int i = 0; i < line->cell->round_count; i++) {
        const struct tw_bench_sample median = tw_bench_round_median(&line->cell->rounds[i]);

        fprintf(out, "%s%.1f@%.0f", i ? " " : "", median.nanoseconds, median.crossing_after);
    }
    fputc('\n', out);
}

void tw_bench_report_csv(const struct tw_bench_plan *plan, FILE *out)
{
    struct line *lines = lines_build(plan);

    fputs("workload,axis,value,transport,device,rounds,median_ns,spread,ratio,messages_per_s,"
          "bytes_per_s",
          out);
    for (size_t i = 0; i < TW_BENCH_COUNTERS; i++)
        fprintf(out, ",%s", tw_bench_counter_names[i]);
    fputs(",crossing_ns,supported,in_mean,every_round\n", out);
    for (const struct line *line = lines; line->row; line++)
        csv_print(line, out);
    free(lines);
}
