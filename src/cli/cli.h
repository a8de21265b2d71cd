/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * src/cli is the `tagwire` command, and `tagwire-helper`, which runs those of its subcommands that
 * need UCX. It may use every layer below it. Unlike the libraries, it exits on an error.
 *
 * This header has what the subcommands share.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

enum {
    TW_EXIT_USAGE = 2,
    TW_EXIT_CANNOT_EXECUTE = 126,
    TW_EXIT_NOT_FOUND = 127,
};

/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
int tw_run_main(int argc, char **argv);
int tw_env_main(int argc, char **argv);
int tw_info_main(int argc, char **argv);
int tw_check_main(int argc, char **argv);
int tw_emulate_main(int argc, char **argv);
int tw_bench_main(int argc, char **argv);
int tw_bench_list_main(int argc, char **argv);
int tw_probe_main(int argc, char **argv);
int tw_rank_main(int argc, char **argv);

/* Prints "tagwire: MESSAGE" to standard error and exits. */
_Noreturn void tw_cli_fail(int status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Reports getopt_long's RESULT of '?' or ':'. Its option string must start with ":" or "+:". */
_Noreturn void tw_cli_fail_option(int result, char **argv, const char *valid_options);

/* Returns a new string, or exits. */
char *tw_cli_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Exits unless an allocation has SUCCEEDED. */
void tw_cli_require_memory(bool succeeded);

/* Prints TEXT as one word for a POSIX shell. */
void tw_cli_print_quoted(FILE *stream, const char *text);

/* The total of COUNTER over the lines of counters in TEXT. */
uint64_t tw_cli_sum_counter(const char *counter, const char *text);

bool tw_cli_starts_with(const char *text, const char *prefix);

/* fork, which exits if it fails. */
pid_t tw_cli_fork(void);

/* Replaces this process with a command, or exits as a shell would. */
_Noreturn void tw_cli_execute(char **argv);
