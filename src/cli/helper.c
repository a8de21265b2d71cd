/* SPDX-License-Identifier: BSD-3-Clause */
/* Hands the subcommands that need UCX to a program of their own. */
#include "cli/helper.h"

#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/paths.h"
#include "stub/launch.h"

#include <string.h>
#include <unistd.h>

int tw_helper_main(int argc, char **argv)
{
    char *words[argc + 2];

    words[0] = tw_paths_program("tagwire-helper");
    memcpy(words + 1, argv, (argc + 1) * sizeof(*argv));
    tw_environment_set(TW_COMMAND, tw_paths_command()); /* for `check --peer` */
    tw_environment_set(TW_UCX_FUSE_THREAD, "n");
    tw_environment_preload_stub(); /* the helper gets the plugin as a rank does */
    tw_cli_execute(words);
}

int tw_helper_probe_main(int argc, char **argv)
{
    /* UCX logs to standard output, which belongs to the job, or to `eval`. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    /*
     * UCX is slow to load because it hooks mmap for its cache of keys, which
     * the probe does not need.
     */
    tw_environment_set("UCX_MEM_MMAP_HOOK_MODE", "none");
    return tw_helper_main(argc, argv);
}
