/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line of `tagwire bench`, as typed. */
#include "cli/bench/options.h"

#include "base/compiler.h"
#include "cli/cli.h"

#include <argz.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FULL_SIZES  "1,8,32,128,512,2k,4k,16k,64k,256k,1m,4m"
#define FULL_DEPTHS "1,4,16,64,256,1k,4k,8k,16k,64k"

static const char usage[] =
    "Usage: tagwire bench [OPTION]... [WORKLOAD[:LIST]]... [-- MPIRUN-OPTION...]\n"
    "   or: tagwire bench --app [OPTION]... -- MPIRUN [ARGUMENT]...\n"
    "Measures Tagwire and the stock transports in turns, on its workloads or on your own job.\n"
    "\n"
    "  --app           time the command after --, plain and by each route\n"
    "  --rounds N      launches of each transport (default 5)\n"
    "  --device LIST   Tagwire's devices (default: UCX_TAGWIRE_DEVICE, or auto and none)\n"
    "  --via LIST      ucx, mtl (default: those that apply)\n"
    "  --also 'NAME=VALUE...'\n"
    "                  measure Tagwire with these variables set as well; may be repeated\n"
    "  --help          print this text\n"
    "\n"
    "Without --app:\n"
    "  --mpirun PATH   use this Open MPI or MPICH, and the mpicc beside it\n"
    "  --stock LIST    ob1, ucx-sm, ucx-any, plain, or none (default: ob1,ucx-sm; MPICH: plain)\n"
    "  --sizes LIST    message sizes, as in 8,4k,1m; 1k-1m draws one from each octave, and\n"
    "                  1k-1m/3 from every third\n"
    "  --seed N        for those draws (default 1)\n"
    "  --depths LIST   queue depths, up to 64k\n"
    "  --senders LIST  senders for many-to-one\n"
    "  --full          sweep sizes from 1 byte to 4 MiB, and depths from 1 to 65,536\n"
    "  --counters, --no-counters\n"
    "                  take the counters of every row, or of none (default: those marked *)\n"
    "  --csv[=FILE]    print CSV in place of the tables, or write it to FILE beside them\n"
    "\n"
    "Workloads (all by default; a part of a name, such as `wildcard`, selects several):\n";

static _Noreturn void help_exit(void)
{
    fputs(usage, stdout);
    for (const struct tw_bench_workload *workload = tw_bench_workloads; workload->name; workload++)
        printf("%c %-28s%s\n", workload->traits & TW_BENCH_COUNTED ? '*' : ' ', workload->name,
               workload->summary);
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

        if (!strcasecmp(unit, units[i]) && number >= 0 && number <= high >> shift &&
            number << shift >= low)
            return (int)(number << shift);
    }
    tw_cli_fail(TW_EXIT_USAGE, "bad value '%s' for --%s; it takes numbers from %d to %d", text,
                option, low, high);
}

static void option_apply(struct tw_bench_options *options, int option, char **argv)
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
        options->rounds = tw_bench_number_parse(optarg, "rounds", 1, TW_BENCH_MAX_ROUNDS);
        break;
    case 'e':
        options->seed = tw_bench_number_parse(optarg, "seed", 0, INT_MAX);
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
    case 'm':
        options->mpirun = optarg;
        break;
    case 'a':
        tw_cli_require_memory(!argz_add(&options->variants, &options->variants_size, optarg));
        break;
    case 'k':
    case 'n':
        options->counting = option == 'k' ? TW_BENCH_COUNT_ALL : TW_BENCH_COUNT_NONE;
        break;
    case 'p':
        options->app = true;
        break;
    case 'c':
        options->csv = true;
        options->csv_path = optarg;
        break;
    case 'h':
        help_exit();
    default:
        tw_cli_fail_option(option, argv, "those of `tagwire bench --help`");
    }
}

void tw_bench_options_parse(struct tw_bench_options *options, int argc, char **argv)
{
    static const struct option known[] = {
        {"sizes", required_argument, NULL, TW_BENCH_SIZE},
        {"depths", required_argument, NULL, TW_BENCH_DEPTH},
        {"senders", required_argument, NULL, TW_BENCH_SENDERS},
        {"full", no_argument, NULL, 'f'},
        {"rounds", required_argument, NULL, 'r'},
        {"seed", required_argument, NULL, 'e'},
        {"device", required_argument, NULL, 'd'},
        {"via", required_argument, NULL, 'v'},
        {"stock", required_argument, NULL, 's'},
        {"mpirun", required_argument, NULL, 'm'},
        {"also", required_argument, NULL, 'a'},
        {"counters", no_argument, NULL, 'k'},
        {"no-counters", no_argument, NULL, 'n'},
        {"app", no_argument, NULL, 'p'},
        {"csv", optional_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    static const char for_app[] = {'p', 'r', 'd', 'v', 'a'};
    const char *not_for_app = NULL;
    int own = 1, index = 0;

    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;
    *options = (struct tw_bench_options){.devices = getenv("UCX_TAGWIRE_DEVICE"),
                                         .tail = argv + own + (own < argc),
                                         .rounds = 5,
                                         .seed = 1};
    /* Said first, since getopt would stumble over the options of the user's command. */
    for (int i = 1; i < own; i++) {
        if (!strcmp(argv[i], "--app") && !*options->tail && strcmp(argv[own - 1], "--help") != 0)
            tw_cli_fail(TW_EXIT_USAGE, "--app needs a command after --, as in: "
                                       "tagwire bench --app -- mpirun -n 2 ./app");
    }
    for (int option; (option = getopt_long(own, argv, ":h", known, &index)) != -1;) {
        option_apply(options, option, argv);
        if (!memchr(for_app, option, sizeof(for_app)))
            not_for_app = known[index].name;
    }
    options->workloads = argv + optind;
    options->workload_count = own - optind;
    if (options->app && not_for_app)
        tw_cli_fail(TW_EXIT_USAGE, "--%s does not go with --app", not_for_app);
    if (options->app && options->workload_count)
        tw_cli_fail(TW_EXIT_USAGE, "'%s' does not go with --app", *options->workloads);
}
