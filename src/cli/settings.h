/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings that make UCX and the MPI libraries use Tagwire. */
#pragma once

/* Sets the environment for a route, or exits if it is unknown. */
void tw_cli_settings_apply(const char *via);
