/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the options into rows and columns. */
#include "config.h"

#include "cli/bench/plan.h"

#include "base/compiler.h"
#include "cli/cli.h"
#include "cli/paths.h"

#include <argz.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define STOCK_UCX   "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any "
#define THROUGH_UCP (TW_BENCH_MPI | TW_BENCH_UCP)

#ifdef TW_MTL_MISSING
#define BUILT_VIAS "ucx"
#else
#define BUILT_VIAS "ucx,mtl"
#endif

const char *const tw_bench_counter_names[] = {"nic_matched",    "host_matched", "unexpected",
                                              "rndv_offloaded", "tag_add",      "tag_del",
                                              "tag_sync"};

static const struct axis {
    const char *option;
    int low, high;
} axes[] = {{"sizes", 0, 1 << 30}, {"depths", 1, 1 << 16}, {"senders", 1, 1023}, {"sizes", 0, 0}};

/* The items of a list, without the spaces around them. */
struct items {
    char *vector;
    size_t size;
};

#define items_for_each(item, items)                                                                \
    for (char *(item) = NULL; ((item) = argz_next((items).vector, (items).size, item));)

static struct items items_split(const char *list, const char *option)
{
    struct items items = {0};
    char *copy = tw_cli_format("%s", list);

    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        item += strspn(item, " ");
        for (char *end = strchr(item, '\0'); end > item && end[-1] == ' ';)
            *--end = '\0';
        if (!*item)
            tw_cli_fail(TW_EXIT_USAGE, "bad value '%s' for --%s: an item is empty", list, option);
        tw_cli_require_memory(!argz_add(&items.vector, &items.size, item));
    }
    free(copy);
    return items;
}

/* Keeps a workload's rows in rising order, each value once. */
static void row_add(struct tw_bench_plan *plan, struct tw_bench_row row)
{
    size_t at = plan->row_count;

    for (; at > 0 && plan->rows[at - 1].workload == row.workload; at--) {
        if (plan->rows[at - 1].value == row.value)
            return;
        if (plan->rows[at - 1].value < row.value)
            break;
    }
    plan->rows = reallocarray(plan->rows, plan->row_count + 1, sizeof(row));
    tw_cli_require_memory(plan->rows);
    memmove(plan->rows + at + 1, plan->rows + at, (plan->row_count++ - at) * sizeof(row));
    plan->rows[at] = row;
}

/* From LOW to below HIGH. It depends on no other row, so a row picked alone gets the same value. */
static int value_draw(int seed, const char *workload, long low, long high)
{
    uint64_t hash = (uint64_t)seed << 32 | low;

    for (const char *letter = workload; *letter; letter++)
        hash = (hash ^ hash >> 29 ^ *letter) * 0x9e3779b97f4a7c15;
    return (int)(low + (long)(hash >> 32) % (high - low));
}

/* Ends WORD at SEPARATOR, and returns what follows; NULL if it has none. */
static char *word_cut(char *word, char separator)
{
    strsep(&word, (char[]){separator, '\0'});
    return word;
}

/* ITEM is a number, or LOW-HIGH for one from each octave, or LOW-HIGH/N for every Nth octave. */
static void item_add(struct tw_bench_plan *plan, const struct tw_bench_workload *workload,
                     const char *item)
{
    const struct axis *axis = &axes[workload->axis];
    char *first = tw_cli_format("%s", item);
    char *last = word_cut(first + 1, '-');
    const char *stride = last ? word_cut(last, '/') : NULL;

    const int low = tw_bench_number_parse(first, axis->option, axis->low, axis->high - !!last);
    const int high = last ? tw_bench_number_parse(last, axis->option, low + 1, axis->high) : 0;
    const int octaves = stride ? tw_bench_number_parse(stride, axis->option, 1, 30) : 1;

    if (!last || low == 0)
        row_add(plan, (struct tw_bench_row){workload, low, .is_drawn = last});
    for (long start = low ?: 1; start < high; start <<= octaves) {
        const int value = value_draw(plan->options.seed, workload->name, start,
                                     2 * start < high ? 2 * start : high);

        row_add(plan, (struct tw_bench_row){workload, value, .is_drawn = true});
    }
    free(first);
}

static void rows_add(struct tw_bench_plan *plan, const struct tw_bench_workload *workload,
                     const char *values)
{
    values = values ?: plan->options.values[workload->axis];
    if (!values || workload->axis == TW_BENCH_NO_AXIS)
        values = workload->values;

    struct items items = items_split(values, axes[workload->axis].option);

    items_for_each (item, items)
        item_add(plan, workload, item);
    free(items.vector);
}

/* A whole name selects one workload, and a part all that have it. */
static bool name_selects(const char *name, const struct tw_bench_workload *workload)
{
    const struct tw_bench_workload *whole = NULL;
    bool is_known = false, has_part = false;

    for (const struct tw_bench_workload *other = tw_bench_workloads; other->name; other++) {
        if (!strcasestr(other->name, name))
            continue;
        is_known = true;
        has_part |= other == workload;
        if (!strcasecmp(other->name, name))
            whole = other;
    }
    if (!is_known)
        tw_cli_fail(TW_EXIT_USAGE, "no workload is called '%s'; `tagwire bench --help` lists them",
                    name);
    return whole ? whole == workload : has_part;
}

/* Each word is NAME or NAME:VALUES. A workload with an avoided trait must be named in full. */
static void workload_add(struct tw_bench_plan *plan, const struct tw_bench_workload *workload,
                         unsigned avoided_traits)
{
    const size_t rows_before = plan->row_count;
    bool is_named_in_full = false;

    if (!plan->options.workload_count)
        rows_add(plan, workload, NULL);
    for (int i = 0; i < plan->options.workload_count; i++) {
        char *name = tw_cli_format("%s", plan->options.workloads[i]);
        const char *values = word_cut(name, ':');

        if (name_selects(name, workload))
            rows_add(plan, workload, values);
        is_named_in_full |= !strcasecmp(name, workload->name);
        free(name);
    }
    if (workload->traits & avoided_traits && !is_named_in_full)
        plan->row_count = rows_before;
}

static void workloads_add(struct tw_bench_plan *plan, unsigned avoided_traits)
{
    for (const struct tw_bench_workload *workload = tw_bench_workloads;
         workload->name && !plan->options.app; workload++)
        workload_add(plan, workload, avoided_traits);
}

/* Takes over the column's name, and copies its device. */
static void column_add(struct tw_bench_plan *plan, struct tw_bench_column column)
{
    column.device = column.device ? tw_cli_format("%s", column.device) : NULL;
    column.cells = calloc(plan->row_count + 1, sizeof(*column.cells));
    plan->columns = reallocarray(plan->columns, plan->column_count + 1, sizeof(column));
    tw_cli_require_memory(column.cells && plan->columns);
    plan->columns[plan->column_count++] = column;
}

static void stock_add(struct tw_bench_plan *plan, const char *name)
{
    static const struct tw_bench_column stocks[] = {
        /* Beside ob1, Open MPI 5's osc ucx prints an error for each MPI window, and declines. */
        {"ob1", TW_BENCH_MPI, .settings = "OMPI_MCA_pml=ob1 OMPI_MCA_osc=^ucx"},
        {"ucx-sm", THROUGH_UCP, .settings = STOCK_UCX "UCX_TLS=sm,self"},
        {"ucx-any", THROUGH_UCP, .settings = STOCK_UCX "UCX_TLS=all"},
        {"plain", THROUGH_UCP, .settings = ""},
    };

    if (plan->stack.is_mpich && !strcasecmp(name, "ob1"))
        tw_cli_fail(TW_EXIT_USAGE, "bad value '%s' for --stock: it is a part of Open MPI", name);
    for (size_t i = 0; i < TW_COUNT(stocks); i++) {
        if (!strcasecmp(name, stocks[i].name)) {
            struct tw_bench_column column = stocks[i];

            column.name = tw_cli_format("%s", column.name);
            column_add(plan, column);
            return;
        }
    }
    if (strcasecmp(name, "none") != 0)
        tw_cli_fail(TW_EXIT_USAGE,
                    "bad value '%s' for --stock; valid values: ob1 ucx-sm ucx-any plain none",
                    name);
}

/* Adds COLUMN as PREFIX-NAME, and again for each --also. */
static void variants_add(struct tw_bench_plan *plan, const char *prefix,
                         struct tw_bench_column column)
{
    const struct items variants = {plan->options.variants, plan->options.variants_size};
    char *name = tw_cli_format("%s-%s", prefix, column.name);

    column.name = name;
    column.settings = "";
    column_add(plan, column);
    items_for_each (settings, variants) {
        column.name = tw_cli_format("%s %s", name, settings);
        column.settings = settings;
        column_add(plan, column);
    }
}

static struct tw_bench_column route_find(const char *via, char *device)
{
    if (!strcasecmp(via, "ucx"))
        return (struct tw_bench_column){"ucx", THROUGH_UCP, .device = device, .via = "ucx"};
    if (!strcasecmp(via, "mtl"))
        return (struct tw_bench_column){"mtl", TW_BENCH_MPI, .device = device, .via = "mtl"};
    tw_cli_fail(TW_EXIT_USAGE, "bad value '%s' for --via; valid values: ucx mtl", via);
}

static void columns_add(struct tw_bench_plan *plan)
{
    const struct tw_bench_options *options = &plan->options;
    const char *usual_stocks = options->app || plan->stack.is_mpich ? "plain" : "ob1,ucx-sm";
    struct items stocks = items_split(options->stocks ?: usual_stocks, "stock");
    struct items devices =
        items_split(options->devices ?: (options->vias ? "auto" : "auto,none"), "device");
    struct items vias =
        items_split(options->vias ?: (plan->stack.is_built ? BUILT_VIAS : "ucx"), "via");
    int device_count = 0;

    items_for_each (stock, stocks)
        stock_add(plan, stock);
    items_for_each (device, devices)
        device_count += strcasecmp(device, "none") != 0;
    items_for_each (device, devices) {
        const char *prefix = device_count == 1 ? "tagwire" : device;

        if (!strcasecmp(device, "none")) {
            variants_add(plan, "tagwire",
                         (struct tw_bench_column){"none", THROUGH_UCP, .device = "none",
                                                  .via = "ucx", .found_device = "none"});
            continue;
        }
        items_for_each (via, vias)
            variants_add(plan, prefix, route_find(via, device));
        if (!options->app)
            variants_add(
                plan, prefix,
                (struct tw_bench_column){"uct", TW_BENCH_LIST, .device = device, .via = "ucx"});
    }
    free(vias.vector);
    free(devices.vector);
    free(stocks.vector);
}

void tw_bench_plan_parse(struct tw_bench_plan *plan, int argc, char **argv)
{
    *plan = (struct tw_bench_plan){0};
    tw_bench_options_parse(&plan->options, argc, argv);
    tw_bench_stack_open(&plan->stack, plan->options.mpirun);
    workloads_add(plan, plan->stack.is_mpich ? 0 : TW_BENCH_CRASHES_OMPI);
    if (!plan->row_count) /* the user asked for avoided workloads alone */
        workloads_add(plan, 0);
    columns_add(plan);
}

void tw_bench_plan_cleanup(struct tw_bench_plan *plan)
{
    for (size_t i = 0; i < plan->column_count; i++) {
        free(plan->columns[i].name);
        free(plan->columns[i].device);
        free(plan->columns[i].cells);
    }
    free(plan->columns);
    free(plan->rows);
    free(plan->stack.mpirun);
    free(plan->options.variants);
}

void tw_bench_column_enter(const struct tw_bench_column *column, struct tw_bench_job *job,
                           bool with_stats)
{
    char *words = tw_cli_format("%s", column->settings);

    for (char *rest = words, *word; (word = strsep(&rest, " "));) {
        if (*word && (*word == '-' || !strchr(word + 1, '=')))
            tw_cli_fail(TW_EXIT_USAGE, "bad value '%s' for --also; it takes NAME=VALUE", word);
        if (*word)
            tw_bench_job_add(job, word);
    }
    free(words);
    if (column->device) {
        tw_bench_job_add(job, tw_paths_command());
        fprintf(job->command, " run%s --via %s --device", with_stats ? " --stats" : "",
                column->via);
        tw_bench_job_add(job, column->device);
    }
}
