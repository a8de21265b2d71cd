/* SPDX-License-Identifier: BSD-3-Clause */
/* The environment that `tagwire run` leaves for the ranks, and what a rank makes of it. */
#pragma once

#include <stdbool.h>

#define TW_STUB_NAME "libtagwire.so"

/* The route from MPI to the transport, as `--via` named it. Unset, the stub changes nothing. */
#define TW_VIA "TAGWIRE_VIA"

/* The path of `tagwire`. */
#define TW_COMMAND "TAGWIRE_COMMAND"

/*
 * Goes before the name of a copy of each setting. Hydra and srun forward the whole environment,
 * Open MPI only OMPI_*. Its own list of further names, mca_base_env_list, would forbid -x.
 */
#define TW_COPY_PREFIX "OMPI_TAGWIRE_"

/* getenv, in any environment. It is safe between fork and exec. */
const char *tw_launch_get(char *const *env, const char *name);

bool tw_launch_is_via_mtl(char *const *env);

bool tw_launch_list_names(const char *list, const char *name);

/* Whether a list in the style of Open MPI or UCX (unset, "a,b", "^a,b" or "all") admits NAME. */
bool tw_launch_list_admits(const char *list, const char *name);

/* Exits if a setting that was given after `tagwire run`, by -x or a wrapper, is bad. */
void tw_launch_check_later_settings(void);
