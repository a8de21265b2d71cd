/* SPDX-License-Identifier: BSD-3-Clause */
/* What can be told of a program from its file. All of this is safe between fork and exec. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Finds the executable that NAME stands for, on the PATH if SEARCHES and it has no slash. */
bool tw_program_find(const char *name, bool searches, char path[PATH_MAX]);

/* Whether running it would change this process's privileges, so that LD_PRELOAD is ignored. */
bool tw_program_is_privileged(const char *path);

bool tw_program_uses_mpi(const char *path);

/* Whether it is MPICH's launcher. */
bool tw_program_is_hydra(const char *path);
