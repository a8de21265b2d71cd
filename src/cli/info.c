/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire info`: every device with its limits, or why it cannot be used. */

#include "config.h"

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
    tw_survey_print_all(stdout);
    return usable ? EXIT_SUCCESS : EXIT_FAILURE;
}
