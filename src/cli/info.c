/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire info`: every device with its limits, or why it cannot be used. */

#include "config.h"

#include "base/compiler.h"
#include "cli/cli.h"
#include "cli/survey.h"
#include "port/wire.h"

#include <getopt.h>
#include <stdlib.h>

static const char help[] =
    "Usage: tagwire info\n"
    "Lists the devices with their limits and locality under the current UCX_TAGWIRE_*\n"
    "settings, and says why a device or a feature is unavailable. Fails if a job could not\n"
    "open the selected device.\n\n"
    "  -h, --help  print this text\n";

static void print_limits(const struct tw_survey *survey)
{
    const struct tw_limits *limits = &survey->limits;

    if (limits->nic_list_size)
        printf("  matching: by the NIC for %zu posted receives, by the host beyond that\n",
               limits->nic_list_size);
    else
        printf("  matching: by the host\n");
    printf("  largest short message: %zu bytes\n", limits->max_short);
    printf("  largest eager message: %zu bytes\n", limits->max_payload);
    printf("  largest rendezvous, put or get: %zu bytes\n", limits->max_rma);
    printf("  atomics: %s\n", limits->atomics32   ? "32 and 64 bits"
                              : limits->atomics64 ? "64 bits"
                                                  : "none; UCP sends active messages instead");
}

static void print_device(const char *name, void *unused TW_UNUSED)
{
    struct tw_survey survey;
    struct tw_error error;

    printf("\n%s\n", name);
    if (tw_survey_take(&survey, name, stdout, &error))
        printf("  unavailable: %s\n", error.text);
    else
        print_limits(&survey);
}

int tw_info_main(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int option = getopt_long(argc, argv, ":h", options, NULL);

    if (option == 'h') {
        fputs(help, stdout);
        return EXIT_SUCCESS;
    }
    if (option != -1)
        tw_cli_fail_option(option, argv, "--help");
    if (optind < argc)
        tw_cli_fail(TW_EXIT_USAGE, "info takes no argument, and got '%s'", argv[optind]);

    struct tw_survey selected;
    struct tw_error error;
    bool usable = tw_survey_take(&selected, NULL, NULL, &error) == 0;

    printf("Tagwire " PACKAGE_VERSION " for UCX " TW_UCX_VERSION ", wire version %d\n",
           TW_WIRE_VERSION);
    if (usable)
        printf("selected device: %s\n", selected.name);
    else
        printf("selected device: none: %s\n", error.text);
    tw_device_list(print_device, NULL);
    return usable ? EXIT_SUCCESS : EXIT_FAILURE;
}
