/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line of `tagwire bench`, as typed. */
#include "config.h"

#include "cli/bench/options.h"

#include "base/compiler.h"
#include "cli/cli.h"

#include <argz.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FULL_SIZES  "1,8,32,128,512,2k,4k,16k,64k,256k,1m,4m"
#define FULL_DEPTHS "1,4,16,64,256,1k,4k,8k,16k,64k"

#ifdef TW_MTL_MISSING
#define DEFAULT_VIAS "ucx"
#else
#define DEFAULT_VIAS "ucx,mtl"
#endif

const struct tw_bench_workload tw_bench_workloads[] = {
    {"latency", TW_BENCH_SIZE, false, "8,4k,64k,1m", "half of a round trip"},
    {"stream", TW_BENCH_SIZE, false, "8,1m", "message rate and bandwidth, in windows of up to 64"},
    {"overlap", TW_BENCH_SIZE, false, "1m", "a send, while the receiver computes for 5 ms"},
    {"posted-exact", TW_BENCH_DEPTH, false, "16,8k", "receives first, then shuffled messages"},
    {"posted-wildcard", TW_BENCH_DEPTH, false, "16,8k", "the same with MPI_ANY_SOURCE"},
    {"unexpected-exact", TW_BENCH_DEPTH, false, "16,8k", "messages first, then shuffled receives"},
    {"unexpected-wildcard", TW_BENCH_DEPTH, false, "16,8k", "the same with MPI_ANY_SOURCE"},
    {"many-to-one", TW_BENCH_SENDERS, false, "3", "streams of 8 bytes to one receiver"},
    {"list-add", TW_BENCH_DEPTH, true, "16,4k", "posting a receive to the uct_iface"},
    {"list-del", TW_BENCH_DEPTH, true, "16,4k", "cancelling one"},
    {"list-sync", TW_BENCH_DEPTH, true, "16,4k", "a post, an unexpected message and their SYNC"},
    {0},
};

static const char usage[] =
    "Usage: tagwire bench [OPTION]... [WORKLOAD]... [-- MPIRUN-OPTION...]\n"
    "Measures tag matching over Tagwire and over Open MPI's stock transports, taking turns.\n"
    "\n"
    "  --sizes LIST    message sizes, as in 8,4k,1m\n"
    "  --depths LIST   queue depths, up to 64k\n"
    "  --senders LIST  senders for many-to-one\n"
    "  --full          sweep sizes from 1 byte to 4 MiB, and depths from 1 to 65,536\n"
    "  --rounds N      launches of each transport (default 5)\n"
    "  --device LIST   Tagwire's devices (default: UCX_TAGWIRE_DEVICE, or auto)\n"
    "  --via LIST      ucx, mtl (default: " DEFAULT_VIAS ")\n"
    "  --stock LIST    ob1, ucx-sm (the default: both), ucx-any, or none\n"
    "  --also 'NAME=VALUE...'\n"
    "                  measure Tagwire with these variables set as well; may be repeated\n"
    "  --csv[=FILE]    print CSV in place of the tables, or write it to FILE beside them\n"
    "  --help          print this text\n"
    "\n"
    "Workloads (all by default; a part of a name, such as `wildcard`, selects several):\n";

static _Noreturn void help_exit(void)
{
    fputs(usage, stdout);
    for (const struct tw_bench_workload *workload = tw_bench_workloads; workload->name; workload++)
        printf("  %-21s%s\n", workload->name, workload->summary);
    exit(EXIT_SUCCESS);
}

int tw_bench_number_parse(const char *text, const char *option, int low, int high)
{
    static const char *const units[] = {"",  "b",  "",    "k", "kb", "kib",
                                        "m", "mb", "mib", "g", "gb", "gib"};
    char *unit;
    const long number = strtol(text, &unit, 10);
    const bool has_digits = unit != text;

    unit += strspn(unit, " ");
    for (size_t i = 0; has_digits && i < TW_COUNT(units); i++) {
        const int shift = (int)(i / 3 * 10);

        if (!strcasecmp(unit, units[i]) && number >= low && number <= high >> shift)
            return (int)(number << shift);
    }
    tw_cli_fail(TW_EXIT_USAGE, "bad value '%s' for --%s; it takes numbers from %d to %d", text,
                option, low, high);
}

static void option_apply(struct tw_bench_options *options, struct tw_bench_plan *plan, int option,
                         char **argv)
{
    switch (option) {
    case TW_BENCH_SIZE:
    case TW_BENCH_DEPTH:
    case TW_BENCH_SENDERS:
        options->values[option] = optarg;
        break;
    case 'f':
        options->values[TW_BENCH_SIZE] = options->values[TW_BENCH_SIZE] ?: FULL_SIZES;
        options->values[TW_BENCH_DEPTH] = options->values[TW_BENCH_DEPTH] ?: FULL_DEPTHS;
        break;
    case 'r':
        plan->rounds = tw_bench_number_parse(optarg, "rounds", 1, TW_BENCH_MAX_ROUNDS);
        break;
    case 'd':
        options->devices = optarg;
        break;
    case 'v':
        options->vias = optarg;
        break;
    case 's':
        options->stocks = optarg;
        break;
    case 'a':
        if (argz_add(&options->variants, &options->variants_size, optarg))
            tw_cli_fail(EXIT_FAILURE, "out of memory");
        break;
    case 'c':
        options->csv_path = optarg;
        plan->table = optarg ? stdout : NULL;
        plan->csv = stdout;
        break;
    case 'h':
        help_exit();
    default:
        tw_cli_fail_option(option, argv, "those of `tagwire bench --help`");
    }
}

void tw_bench_options_parse(struct tw_bench_options *options, struct tw_bench_plan *plan, int argc,
                            char **argv)
{
    static const struct option known[] = {
        {"sizes", required_argument, NULL, TW_BENCH_SIZE},
        {"depths", required_argument, NULL, TW_BENCH_DEPTH},
        {"senders", required_argument, NULL, TW_BENCH_SENDERS},
        {"full", no_argument, NULL, 'f'},
        {"rounds", required_argument, NULL, 'r'},
        {"device", required_argument, NULL, 'd'},
        {"via", required_argument, NULL, 'v'},
        {"stock", required_argument, NULL, 's'},
        {"also", required_argument, NULL, 'a'},
        {"csv", optional_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    int own = 1;

    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;
    *plan = (struct tw_bench_plan){
        .rounds = 5, .table = stdout, .mpirun_options = argv + own + (own < argc)};
    *options = (struct tw_bench_options){.devices = getenv("UCX_TAGWIRE_DEVICE") ?: "auto",
                                         .vias = DEFAULT_VIAS,
                                         .stocks = "ob1,ucx-sm"};
    for (int option; (option = getopt_long(own, argv, ":h", known, NULL)) != -1;)
        option_apply(options, plan, option, argv);
    options->workloads = argv + optind;
    options->workload_count = own - optind;
}
