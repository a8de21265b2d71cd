/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings that make UCX and the MPI libraries use Tagwire. */
#pragma once

/* Holds the route from MPI to the transport, as `--via` named it. */
#define TW_VIA "TAGWIRE_VIA"

/* Sets the environment for a route, or exits if it is unknown. */
void tw_cli_settings_apply(const char *via);

/* In a rank: exits if an option of mpirun has undone a setting that Tagwire needs. */
void tw_cli_settings_check(void);
