/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings that make UCX and the MPI libraries use Tagwire. */
#pragma once

#include <stdbool.h>

/* Sets the environment for a route, or exits if it is unknown. */
void tw_cli_settings_apply(const char *via);

/* Whether the user has asked for `--device none`. */
bool tw_cli_has_no_device(void);
