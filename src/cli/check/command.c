/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire check`: tries each feature of a device between two processes. */

#include "cli/check/features.h"
#include "cli/cli.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: tagwire check [--device D]\n"
    "Tries each feature of a device between two processes on this host, with checked data.\n"
    "Prints a line for each, with the counter that shows where the work was done, and stops\n"
    "at the first that fails. UCX_TAGWIRE_* settings apply.\n\n"
    "  -d, --device D  a device that `tagwire info` lists (default: UCX_TAGWIRE_DEVICE, or auto)\n"
    "  -h, --help      print this text\n";

static const char *parse_device(int argc, char **argv)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *device = NULL;

    for (int option; (option = getopt_long(argc, argv, ":d:h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            exit(EXIT_SUCCESS);
        }
        if (option != 'd')
            tw_cli_fail_option(option, argv, "--device D, --help");
        device = optarg;
    }
    if (optind < argc)
        tw_cli_fail(TW_EXIT_USAGE, "check takes no argument, and got '%s'; try --device %s",
                    argv[optind], argv[optind]);
    return device;
}

static void report(const struct tw_trial *feature, const struct tw_outcome *outcome)
{
    printf("  %-42s", feature->name);
    if (outcome->verdict == TW_SKIPPED)
        printf("skipped: %.*s\n", (int)strcspn(outcome->output, "\n"), outcome->output);
    else if (outcome->verdict == TW_PASSED)
        printf("ok  %s\n", outcome->remark);
    else
        printf("FAILED  %s\n%s", outcome->remark, outcome->output);
}

int tw_check_main(int argc, char **argv)
{
    struct tw_survey device;
    struct tw_error error;
    unsigned passed = 0;
    unsigned skipped = 0;

    if (tw_survey_take(&device, parse_device(argc, argv), NULL, &error))
        tw_cli_fail(EXIT_FAILURE, "%s", error.text);
    printf("Checking %s\n", device.name);
    for (const struct tw_trial *feature = tw_features; feature->name; feature++) {
        struct tw_outcome outcome;

        tw_trial_run(feature, &device, &outcome);
        report(feature, &outcome);
        if (outcome.verdict == TW_FAILED)
            return EXIT_FAILURE;
        passed += outcome.verdict == TW_PASSED;
        skipped += outcome.verdict == TW_SKIPPED;
    }
    printf("%s: %u passed, %u skipped\n", device.name, passed, skipped);
    return EXIT_SUCCESS;
}
