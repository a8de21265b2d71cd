/* SPDX-License-Identifier: BSD-3-Clause */
/* Changes the environment, remembers what was changed, and carries it to ranks on other hosts. */
#pragma once

#include <stdbool.h>

/* Sets a variable, and marks it for tw_environment_print. */
void tw_environment_set(const char *name, const char *value);

/* The same, but a value that is there already stays. */
void tw_environment_set_default(const char *name, const char *value);

/* Prints the marked variables as commands for a POSIX shell. */
void tw_environment_print(void);

/* Puts this build's stub last in LD_PRELOAD, in place of any other. True if that was a change. */
bool tw_environment_preload_stub(void);

/* Makes Open MPI start each rank through `tagwire rank`, and forward a copy of the settings. */
void tw_environment_forward(void);

/* In `tagwire rank`: sets the variables of that copy, except those that mpirun has set. */
void tw_environment_restore(void);

/* For `--device none`: renames the settings, as TW_FRONT_SETTING_PREFIX explains. */
void tw_environment_hide_settings(void);
