/* SPDX-License-Identifier: BSD-3-Clause */
/* The `tagwire` command: its table of subcommands. */
#include "config.h"

#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct tw_command {
    const char *name;
    int (*main)(int argc, char **argv);
    bool uses_plugin;
    const char *summary; /* NULL for a command that users do not type */
} commands[] = {
    {"run", tw_run_main, true, "run mpirun, or any UCX program, over Tagwire"},
    {"env", tw_env_main, true, "print the environment that `run` sets"},
    {"info", tw_info_main, true, "list the devices, their limits, and what is unavailable"},
    {"check", tw_check_main, true, "test a device between two processes"},
    {"emulate", tw_emulate_main, false, "run a command with an emulated verbs device"},
    {"bench", tw_bench_main, false, "measure tag matching, beside the stock transports"},
    {"bench-list", tw_bench_list_main, true, NULL},
    {"rank", tw_rank_main, false, NULL},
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

/* Starts over with the stub preloaded, so that this process gets the plugin as a rank does. */
static void preload_stub(char **argv)
{
    if (!tw_environment_preload_stub())
        return;
    execv(tw_paths_command(), argv);
    tw_cli_fail(EXIT_FAILURE, "cannot run %s: %m", tw_paths_command());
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
        if (strcmp(command->name, argv[1]) != 0)
            continue;
        if (command->uses_plugin)
            preload_stub(argv);
        return command->main(argc - 1, argv + 1);
    }

    fprintf(stderr, "tagwire: unknown command '%s'\n", argv[1]);
    print_help(stderr);
    return TW_EXIT_USAGE;
}
