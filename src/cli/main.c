/* SPDX-License-Identifier: BSD-3-Clause */
/* The `tagwire` command: its table of subcommands. */
#include "config.h"

#include "cli/cli.h"
#include "cli/helper.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct tw_command {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *summary; /* NULL for a command that users do not type */
} commands[] = {
    {"run", tw_run_main, "run mpirun, or any UCX program, over Tagwire"},
    {"env", tw_env_main, "print the environment that `run` sets"},
    {"info", tw_helper_main, "list the devices, their limits, and what is unavailable"},
    {"check", tw_helper_main, "test a device between two processes"},
    {"emulate", tw_emulate_main, "run a command with an emulated verbs device"},
    {"bench", tw_bench_main, "measure tag matching, beside the stock transports"},
    {"bench-list", tw_helper_main, NULL},
    {"probe", tw_helper_probe_main, NULL},
    {"rank", tw_rank_main, NULL},
    {0},
};

static void print_help(FILE *stream)
{
    fputs("Usage: tagwire COMMAND [OPTION]...\n"
          "Tagwire is a tag-matching transport for MPI, loaded into UCX.\n\n"
          "Commands:\n",
          stream);
    for (const struct tw_command *command = commands; command->name; command++) {
        if (command->summary)
            fprintf(stream, "  %-9s%s\n", command->name, command->summary);
    }
    fputs("\n`tagwire COMMAND --help` lists a command's options; `tagwire --version` names the\n"
          "UCX that this build is for.\n",
          stream);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return TW_EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("tagwire " PACKAGE_VERSION " for UCX " TW_UCX_VERSION);
        return EXIT_SUCCESS;
    }

    for (const struct tw_command *command = commands; command->name; command++) {
        if (!strcmp(command->name, argv[1]))
            return command->main(argc - 1, argv + 1);
    }

    fprintf(stderr, "tagwire: unknown command '%s'\n", argv[1]);
    print_help(stderr);
    return TW_EXIT_USAGE;
}
