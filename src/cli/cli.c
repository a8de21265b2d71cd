/* SPDX-License-Identifier: BSD-3-Clause */
/* What the subcommands of `tagwire` share. */
#include "cli/cli.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void tw_cli_fail(int status, const char *format, ...)
{
    char message[4096];
    va_list args;

    /* One write, so that the lines of several ranks do not mix. */
    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    fprintf(stderr, "tagwire: %s\n", message);
    exit(status);
}

void tw_cli_fail_option(int result, char **argv, const char *valid_options)
{
    const char *word = argv[optind - 1];
    const char letter[] = {'-', (char)optopt, '\0'};

    if (result == ':')
        tw_cli_fail(TW_EXIT_USAGE, "option '%s' needs a value", word);
    tw_cli_fail(TW_EXIT_USAGE, "bad option '%s'; `tagwire %s` takes %s",
                optopt && !tw_cli_starts_with(word, "--") ? letter : word, argv[0], valid_options);
}

char *tw_cli_format(const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    tw_cli_require_memory(length >= 0);
    return text;
}

void tw_cli_require_memory(bool succeeded)
{
    if (!succeeded)
        tw_cli_fail(EXIT_FAILURE, "out of memory");
}

void tw_cli_print_quoted(FILE *stream, const char *text)
{
    fputc('\'', stream);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stream);
        else
            fputc(*text, stream);
    }
    fputc('\'', stream);
}

uint64_t tw_cli_sum_counter(const char *counter, const char *text)
{
    char *key = tw_cli_format(" %s=", counter);
    uint64_t sum = 0;

    for (const char *at = text; (at = strstr(at, key)); at++)
        sum += strtoull(at + strlen(key), NULL, 10);
    free(key);
    return sum;
}

bool tw_cli_starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

pid_t tw_cli_fork(void)
{
    const pid_t pid = fork();

    if (pid < 0)
        tw_cli_fail(EXIT_FAILURE, "cannot start a process: %m");
    return pid;
}

void tw_cli_execute(char **argv)
{
    execvp(argv[0], argv);
    tw_cli_fail(errno == ENOENT ? TW_EXIT_NOT_FOUND : TW_EXIT_CANNOT_EXECUTE, "cannot run '%s': %m",
                argv[0]);
}
