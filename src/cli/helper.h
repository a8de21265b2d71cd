/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hands the subcommands that need UCX to a program of their own. Merely linking UCX 1.22 costs a
 * process 0.4 s, which `tagwire run` and every rank would otherwise pay.
 */
#pragma once

/*
 * For a program that links UCX and forks. A UCX that was built with FUSE starts a thread as it
 * loads. A fork may find that thread inside UCX's hook on mmap, and the child then waits for ever
 * for the hook's lock. With this variable set to "n" there is no such thread.
 */
#define TW_UCX_FUSE_THREAD "UCX_VFS_ENABLE"

/* Replaces this process with the helper, which runs the subcommand argv[0]. */
int tw_helper_main(int argc, char **argv);

/* The same for `tagwire probe`. */
int tw_helper_probe_main(int argc, char **argv);
