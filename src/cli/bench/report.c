/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the results of `tagwire bench`. */
#include "cli/bench/report.h"

#include "cli/bench/sample.h"
#include "cli/cli.h"

#include <inttypes.h>
#include <string.h>

struct row {
    const struct tw_bench_plan *plan;
    const struct tw_bench_point *point;
    const struct tw_bench_transport *transport;
    const struct tw_bench_cell *cell;
    bool first_of_point;
    int name_width;
    double median;
    double spread; /* the interquartile range, over the median */
    double ratio;  /* to the fastest stock transport; 0 without one */
};

static double cell_quantile(struct tw_bench_cell *cell, double fraction)
{
    return tw_bench_quantile(cell->nanoseconds, cell->rounds, fraction);
}

static double stock_best(const struct tw_bench_plan *plan, size_t point)
{
    double best = 0;

    for (size_t i = 0; i < plan->transport_count; i++) {
        struct tw_bench_cell *cell = &plan->transports[i].cells[point];

        if (!plan->transports[i].device && cell->rounds &&
            (!best || cell_quantile(cell, 0.5) < best))
            best = cell_quantile(cell, 0.5);
    }
    return best;
}

static int name_width(const struct tw_bench_plan *plan)
{
    size_t width = 0;

    for (size_t i = 0; i < plan->transport_count; i++) {
        if (strlen(plan->transports[i].name) > width)
            width = strlen(plan->transports[i].name);
    }
    return (int)width;
}

static void rows_print(const struct tw_bench_plan *plan, bool with_stock, FILE *out,
                       void (*print)(const struct row *row, FILE *out))
{
    for (size_t point = 0; point < plan->point_count; point++) {
        const double best = stock_best(plan, point);
        struct row row = {plan, &plan->points[point], .first_of_point = true,
                          .name_width = name_width(plan)};

        for (size_t i = 0; i < plan->transport_count; i++) {
            struct tw_bench_cell *cell = &plan->transports[i].cells[point];

            if (!cell->rounds || !(with_stock || plan->transports[i].device))
                continue;
            row.transport = &plan->transports[i];
            row.cell = cell;
            row.median = cell_quantile(cell, 0.5);
            row.spread = (cell_quantile(cell, 0.75) - cell_quantile(cell, 0.25)) / row.median;
            row.ratio = best ? row.median / best : 0;
            print(&row, out);
            row.first_of_point = false;
        }
    }
}

static void label_print(const struct row *row, FILE *out)
{
    const enum tw_bench_axis axis = row->point->workload->axis;
    const int value = row->point->value;
    const int scale = !value || value % (1 << 10) ? 0 : value % (1 << 20) ? 1 : 2;
    char text[32];

    if (axis == TW_BENCH_SIZE)
        snprintf(text, sizeof(text), "%d %s", value >> scale * 10,
                 (const char *[]){"B", "KiB", "MiB"}[scale]);
    else
        snprintf(text, sizeof(text), "%d %s", value, axis == TW_BENCH_DEPTH ? "deep" : "to 1");
    fprintf(out, "%-19s %10s  %-*s", row->first_of_point ? row->point->workload->name : "",
            row->first_of_point ? text : "", row->name_width, row->transport->name);
}

static void times_print(const struct row *row, FILE *out)
{
    label_print(row, out);
    fprintf(out, " %11.1f", row->median);
    if (row->cell->rounds > 1)
        fprintf(out, " %6.0f%%", row->spread * 100);
    else
        fprintf(out, " %7s", "once");
    if (row->ratio)
        fprintf(out, " %8.*f", row->ratio < 0.01 ? 4 : row->ratio < 0.1 ? 3 : 2, row->ratio);
    else
        fprintf(out, " %8s", "-");
    fprintf(out, " %9.3f", 1e3 / row->median);
    if (row->point->workload->axis == TW_BENCH_SIZE)
        fprintf(out, " %8.2f", row->point->value / row->median);
    fputc('\n', out);
}

static void counters_print(const struct row *row, FILE *out)
{
    label_print(row, out);
    fprintf(out, " %-9s", row->cell->device);
    for (size_t i = 0; i < TW_BENCH_COUNTERS; i++)
        fprintf(out, " %*" PRIu64, (int)strlen(tw_bench_counter_names[i]), row->cell->counters[i]);
    fputc('\n', out);
}

static bool uses_software_device(const struct tw_bench_plan *plan)
{
    for (size_t i = 0; i < plan->transport_count; i++) {
        for (size_t point = 0; point < plan->point_count; point++) {
            if (tw_cli_starts_with(plan->transports[i].cells[point].device, "soft-"))
                return true;
        }
    }
    return false;
}

void tw_bench_report_tables(const struct tw_bench_plan *plan, FILE *out)
{
    fprintf(out, "Counters of one sample, summed over its processes.\n\n%-30s  %-*s %-9s",
            "workload", name_width(plan), "transport", "device");
    for (size_t i = 0; i < TW_BENCH_COUNTERS; i++)
        fprintf(out, " %s", tw_bench_counter_names[i]);
    fputc('\n', out);
    rows_print(plan, false, out, counters_print);

    fprintf(out,
            "\nTime per message: the median of %d round%s, with payloads checked. The spread is "
            "the\ninterquartile range, and the ratio is to the fastest stock transport.\n%s\n",
            plan->rounds, plan->rounds > 1 ? "s" : "",
            uses_software_device(plan)
                ? "A soft- device is a model that runs on the CPU: these are not a NIC's figures.\n"
                : "");
    fprintf(out, "%-30s  %-*s %11s %7s %8s %9s %8s\n", "workload", name_width(plan), "transport",
            "ns", "spread", "ratio", "Mmsg/s", "GB/s");
    rows_print(plan, true, out, times_print);
}

static void csv_print(const struct row *row, FILE *out)
{
    const struct tw_bench_workload *workload = row->point->workload;

    fprintf(out, "%s,%s,%d,", workload->name, tw_bench_axis_names[workload->axis],
            row->point->value);
    /* Only --also can bring a comma or a quote into a name. */
    for (const char *letter = row->transport->name; *letter; letter++)
        fputc(*letter == ',' || *letter == '"' ? ' ' : *letter, out);
    fprintf(out, ",%s,%d,%.1f,%.3f,", row->cell->device, row->cell->rounds, row->median,
            row->spread);
    if (row->ratio)
        fprintf(out, "%.4g", row->ratio);
    fprintf(out, ",%.0f,", 1e9 / row->median);
    if (workload->axis == TW_BENCH_SIZE)
        fprintf(out, "%.0f", row->point->value * 1e9 / row->median);
    for (size_t i = 0; i < TW_BENCH_COUNTERS; i++) {
        fputc(',', out);
        if (row->transport->device)
            fprintf(out, "%" PRIu64, row->cell->counters[i]);
    }
    fputc('\n', out);
}

void tw_bench_report_csv(const struct tw_bench_plan *plan, FILE *out)
{
    fputs("workload,axis,value,transport,device,rounds,median_ns,spread,ratio,messages_per_s,"
          "bytes_per_s",
          out);
    for (size_t i = 0; i < TW_BENCH_COUNTERS; i++)
        fprintf(out, ",%s", tw_bench_counter_names[i]);
    fputc('\n', out);
    rows_print(plan, true, out, csv_print);
}
