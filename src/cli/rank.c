/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * `tagwire rank PROGRAM...`: the agent through which Open MPI starts each rank. It runs after
 * mpirun has applied the user's -x and --mca, on the rank's own host.
 */
#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/paths.h"
#include "stub/launch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void try_directories(const char *directories, char **argv)
{
    char *list = tw_cli_format("%s", directories ?: "");

    for (char *rest = list, *directory; (directory = strsep(&rest, ":"));) {
        char *path = tw_cli_format("%s/%s", directory, argv[0]);
        if (directory[0])
            execv(path, argv);
        free(path);
    }
    free(list);
}

int tw_rank_main(int argc, char **argv)
{
    if (argc < 2 || argv[1][0] == '-')
        tw_cli_fail(TW_EXIT_USAGE, "`tagwire rank` is for Open MPI to call; use `tagwire run`");

    /* On mpirun's own host a rank inherits the real variables, which may be newer than the copy. */
    if (!getenv(TW_VIA))
        tw_environment_restore();

    /*
     * Start again with the stub loaded, so that it can warn of a program that ignores LD_PRELOAD.
     */
    if (tw_environment_preload_stub())
        execv(tw_paths_command(), argv - 1);

    /* mpirun hands its agent the program as typed, so look where mpirun would have. */
    if (!strchr(argv[1], '/')) {
        try_directories(getenv("OMPI_exec_path"), argv + 1);
        try_directories(getenv("PATH"), argv + 1);
        try_directories(".", argv + 1);
    }
    tw_cli_execute(argv + 1);
}
