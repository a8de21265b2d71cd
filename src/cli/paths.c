/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds Tagwire's files from where the command is: in a build directory, or installed anywhere. */
#include "cli/paths.h"

#include "cli/cli.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char *tw_paths_command(void)
{
    static char path[PATH_MAX];

    if (!path[0] && !realpath("/proc/self/exe", path))
        tw_cli_fail(EXIT_FAILURE, "cannot resolve /proc/self/exe: %m");
    return path;
}

static char *resolve(const char *relative_dir, const char *name)
{
    const char *command = tw_paths_command();
    int dir_length = (int)(strrchr(command, '/') - command);
    char *path = tw_cli_format("%.*s/%s/%s", dir_length, command, relative_dir, name);
    char *resolved = realpath(path, NULL);

    free(path);
    return resolved;
}

static char *find_file(const char *build_dir, const char *name)
{
    char *path = resolve(build_dir, name);

    if (!path)
        path = resolve(TW_BIN_TO_PKGLIB, name);
    if (!path)
        tw_cli_fail(EXIT_FAILURE, "cannot find %s in %s, relative to %s", name, TW_BIN_TO_PKGLIB,
                    tw_paths_command());
    return path;
}

char *tw_paths_program(const char *name)
{
    return find_file(".", name);
}

char *tw_paths_library(const char *name)
{
    char *path = find_file(".libs", name);

    if (strpbrk(path, " :"))
        tw_cli_fail(EXIT_FAILURE,
                    "LD_PRELOAD cannot hold '%s'; move Tagwire to a path without spaces or colons",
                    path);
    return path;
}
