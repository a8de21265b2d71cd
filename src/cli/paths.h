/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds Tagwire's files from where the command is: in a build directory, or installed anywhere. */
#pragma once

/* The absolute path of this program. */
const char *tw_paths_command(void);

/* Returns the absolute path of one of Tagwire's libraries as a new string, or exits. */
char *tw_paths_library(const char *name);

/* The same for a program that only Tagwire runs. */
char *tw_paths_program(const char *name);
