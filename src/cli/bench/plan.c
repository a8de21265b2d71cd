/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the options into points and transports. */
#include "cli/bench/plan.h"

#include "base/compiler.h"
#include "cli/bench/options.h"
#include "cli/cli.h"

#include <argz.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define STOCK_UCX "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any "

const char *const tw_bench_axis_names[] = {"size", "depth", "senders"};
const char *const tw_bench_counter_names[] = {"nic_matched",    "host_matched", "unexpected",
                                              "rndv_offloaded", "tag_add",      "tag_del",
                                              "tag_sync"};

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
        if (argz_add(&items.vector, &items.size, item))
            tw_cli_fail(EXIT_FAILURE, "out of memory");
    }
    free(copy);
    return items;
}

static void *array_resize(void *array, size_t count, size_t size)
{
    array = reallocarray(array, count, size);
    if (!array)
        tw_cli_fail(EXIT_FAILURE, "out of memory");
    return array;
}

static void points_add(struct tw_bench_plan *plan, const struct tw_bench_workload *workload,
                       const char *values)
{
    static const struct {
        const char *option;
        int low, high;
    } ranges[] = {{"sizes", 0, 1 << 30}, {"depths", 1, 1 << 16}, {"senders", 1, 1023}};
    const __typeof__(ranges[0]) *range = &ranges[workload->axis];
    struct items items = items_split(values ?: workload->values, range->option);

    items_for_each (item, items) {
        plan->points = array_resize(plan->points, plan->point_count + 1, sizeof(*plan->points));
        plan->points[plan->point_count++] = (struct tw_bench_point){
            workload, tw_bench_number_parse(item, range->option, range->low, range->high)};
    }
    free(items.vector);
}

static void workloads_check(const struct tw_bench_options *options)
{
    for (int i = 0; i < options->workload_count; i++) {
        const struct tw_bench_workload *workload = tw_bench_workloads;

        while (workload->name && !strcasestr(workload->name, options->workloads[i]))
            workload++;
        if (!workload->name)
            tw_cli_fail(TW_EXIT_USAGE,
                        "no workload is called '%s'; `tagwire bench --help` lists them",
                        options->workloads[i]);
    }
}

static void workloads_add(struct tw_bench_plan *plan, const struct tw_bench_options *options)
{
    for (const struct tw_bench_workload *workload = tw_bench_workloads; workload->name;
         workload++) {
        bool chosen = options->workload_count == 0;

        for (int i = 0; i < options->workload_count; i++)
            chosen |= strcasestr(workload->name, options->workloads[i]) != NULL;
        if (chosen)
            points_add(plan, workload, options->values[workload->axis]);
    }
}

/* Takes over NAME. */
static void transport_add(struct tw_bench_plan *plan, char *name, const char *settings,
                          const char *device, const char *via)
{
    struct tw_bench_cell *cells = array_resize(NULL, plan->point_count, sizeof(*cells));

    memset(cells, 0, plan->point_count * sizeof(*cells));
    plan->transports =
        array_resize(plan->transports, plan->transport_count + 1, sizeof(*plan->transports));
    plan->transports[plan->transport_count++] = (struct tw_bench_transport){
        .name = name,
        .settings = tw_cli_format("%s", settings),
        .device = device ? tw_cli_format("%s", device) : NULL,
        .via = via ? tw_cli_format("%s", via) : NULL,
        .cells = cells,
    };
}

static void stock_add(struct tw_bench_plan *plan, const char *name)
{
    static const struct {
        const char *name;
        const char *settings;
    } stocks[] = {
        {"ob1", "OMPI_MCA_pml=ob1"},
        {"ucx-sm", STOCK_UCX "UCX_TLS=sm,self"},
        {"ucx-any", STOCK_UCX "UCX_TLS=all"},
    };

    for (size_t i = 0; i < TW_COUNT(stocks); i++) {
        if (!strcasecmp(name, stocks[i].name)) {
            transport_add(plan, tw_cli_format("%s", stocks[i].name), stocks[i].settings, NULL,
                          NULL);
            return;
        }
    }
    if (strcasecmp(name, "none") != 0)
        tw_cli_fail(TW_EXIT_USAGE,
                    "bad value '%s' for --stock; valid values: ob1 ucx-sm ucx-any none", name);
}

/* `tagwire run` judges the device and the route. */
static void tagwire_add(struct tw_bench_plan *plan, const struct tw_bench_options *options,
                        const char *device, const char *via)
{
    const bool one_device = !strchr(options->devices, ',');
    char *name = tw_cli_format("%s-%s", one_device ? "tagwire" : device, via ?: "uct");
    const struct items variants = {options->variants, options->variants_size};

    transport_add(plan, name, "", device, via);
    items_for_each (settings, variants)
        transport_add(plan, tw_cli_format("%s %s", name, settings), settings, device, via);
}

void tw_bench_plan_parse(struct tw_bench_plan *plan, int argc, char **argv)
{
    struct tw_bench_options options;

    tw_bench_options_parse(&options, plan, argc, argv);
    workloads_check(&options);
    workloads_add(plan, &options);

    struct items stocks = items_split(options.stocks, "stock");
    struct items devices = items_split(options.devices, "device");
    struct items vias = items_split(options.vias, "via");

    items_for_each (stock, stocks)
        stock_add(plan, stock);
    items_for_each (device, devices) {
        items_for_each (via, vias)
            tagwire_add(plan, &options, device, via);
        tagwire_add(plan, &options, device, NULL);
    }
    free(vias.vector);
    free(devices.vector);
    free(stocks.vector);
    free(options.variants);
    if (options.csv_path && !(plan->csv = fopen(options.csv_path, "we")))
        tw_cli_fail(EXIT_FAILURE, "cannot write %s: %m", options.csv_path);
}

void tw_bench_plan_cleanup(struct tw_bench_plan *plan)
{
    for (size_t i = 0; i < plan->transport_count; i++) {
        free(plan->transports[i].name);
        free(plan->transports[i].settings);
        free(plan->transports[i].device);
        free(plan->transports[i].via);
        free(plan->transports[i].cells);
    }
    free(plan->transports);
    free(plan->points);
}
