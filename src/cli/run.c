/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire run` and `tagwire env`: one environment, either handed to a command or printed. */
#include "base/compiler.h"
#include "base/host.h"
#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/paths.h"
#include "cli/settings.h"
#include "cli/supervise.h"
#include "stub/launch.h"
#include "stub/launcher.h"
#include "stub/probe.h"
#include "uct/neighbours.h"

#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char run_usage[] =
    "Usage: tagwire run [OPTION]... COMMAND [ARGUMENT]...\n"
    "Runs COMMAND (mpirun, a script that calls it, or any UCX program) over Tagwire.\n";

static const char env_usage[] =
    "Usage: tagwire env [OPTION]...\n"
    "Prints the environment of `tagwire run`, for: eval \"$(tagwire env)\"\n";

static const char options_help[] =
    "\n"
    "  --device D  the device, as `tagwire info` lists them; the default, auto, is the\n"
    "              nearest supported NIC, or else soft-mlx5; none keeps UCX's own\n"
    "              transports, and adds only constant-time matching and --stats\n"
    "  --via V     how MPI reaches the transport: ucx (the default), or mtl, a\n"
    "              component for Open MPI that offloads small and wildcard receives\n"
    "  --stats     each process prints its counters to standard error as it ends,\n"
    "              and `run` adds a summary: what was offloaded, and why not more\n"
    "  --help      print this text\n";

static bool wants_summary;

/* Applies --device and --stats, returns --via, and leaves optind at the first other word. */
static const char *run_parse_options(int argc, char **argv, const char *usage)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'},
        {"via", required_argument, NULL, 'v'},
        {"stats", no_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *via = "ucx";

    for (int option; (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;) {
        switch (option) {
        case 'd':
            tw_environment_set("UCX_TAGWIRE_DEVICE", optarg);
            break;
        case 'v':
            via = optarg;
            break;
        case 's':
            tw_environment_set("UCX_TAGWIRE_STATS", "y");
            wants_summary = true;
            break;
        case 'h':
            printf("%s%s", usage, options_help);
            exit(EXIT_SUCCESS);
        default:
            tw_cli_fail_option(option, argv, "--device D, --via V, --stats and --help");
        }
    }
    return via;
}

static void run_prepare(const char *via)
{
    if (tw_launcher_started(environ) && !getenv(TW_VIA))
        tw_environment_set(TW_WRAPS_RANK, "y");
    tw_environment_set(TW_VIA, tw_cli_has_no_device() ? TW_VIA_FRONT : "ucx"); /* for the probe */
    tw_environment_preload_stub();

    /* For one rank of a job, as in `srun tagwire run`, the stub makes the first contact. */
    const bool has_traffic = !tw_launcher_started(environ);
    const int status = tw_probe_run(tw_paths_command(), has_traffic);
    char *nic = tw_cli_format("%" PRIx64 "/%s", tw_host_identity(),
                              has_traffic ? getenv("UCX_TAGWIRE_DEVICE") ?: "" : "");

    if (status == TW_PROBE_NIC_WITHOUT_LIST) {
        tw_environment_set("UCX_TAGWIRE_TM_LIST_SIZE", "0");
    } else if (status == TW_PROBE_NIC_FAILS) {
        tw_environment_set("UCX_TAGWIRE_DEVICE", "none");
        via = "ucx";
    } else if (status != EXIT_SUCCESS && status != TW_PROBE_NIC) {
        exit(status);
    }
    /* What `auto` has found for one rank says nothing of the job. */
    tw_environment_set(TW_LAUNCHERS_NIC,
                       status != EXIT_SUCCESS && (has_traffic || tw_device_is_named()) ? nic : "");
    free(nic);
    tw_cli_settings_apply(via);
    if (tw_cli_has_no_device())
        tw_environment_hide_settings();
    tw_environment_forward();
}

int tw_run_main(int argc, char **argv)
{
    const char *via = run_parse_options(argc, argv, run_usage);

    if (optind == argc)
        tw_cli_fail(TW_EXIT_USAGE, "`tagwire run` needs a command, as in: "
                                   "tagwire run mpirun -n 2 ./app");
    run_prepare(via);
    /* As one rank of a job, as in `srun tagwire run`, this process cannot speak for the others. */
    if (wants_summary && !tw_launcher_started(environ) && fcntl(STDERR_FILENO, F_GETFD) >= 0)
        tw_supervise(argv + optind);
    tw_cli_execute(argv + optind);
}

/*
 * `eval "$(tagwire env)"` ignores this process's status, so a failure prints a command that fails.
 */
static void env_fail_in_shell(int status, void *unused TW_UNUSED)
{
    if (status != EXIT_SUCCESS)
        puts("false");
}

int tw_env_main(int argc, char **argv)
{
    on_exit(env_fail_in_shell, NULL);

    const char *via = run_parse_options(argc, argv, env_usage);

    if (optind != argc)
        tw_cli_fail(TW_EXIT_USAGE, "`tagwire env` takes only options, not '%s'", argv[optind]);
    run_prepare(via);
    tw_environment_print();
    if (fflush(stdout))
        tw_cli_fail(EXIT_FAILURE, "cannot write the environment: %m");
    return EXIT_SUCCESS;
}
