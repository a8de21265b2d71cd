/* SPDX-License-Identifier: BSD-3-Clause */
/* The environment that `tagwire run` leaves for the ranks, and what a rank makes of it. */
#pragma once

#include <stdbool.h>

#define TW_STUB_NAME "libtagwire.so"

/* The route, as `--via` named it, or TW_VIA_FRONT. While it is unset, the stub leaves MPI alone. */
#define TW_VIA "TAGWIRE_VIA"

/* The route of `--device none`: the front, over UCX's own transports. */
#define TW_VIA_FRONT "front"

/*
 * On that route, this takes the place of UCX_TAGWIRE_ in the name of each setting. UCX would warn
 * of those as unused, since the plugin that reads them is not loaded.
 */
#define TW_FRONT_SETTING_PREFIX "TAGWIRE_KEPT_"

/* The path of `tagwire`. */
#define TW_COMMAND "TAGWIRE_COMMAND"

/*
 * Empty, unless `tagwire run` has opened a real NIC for the job. Then it is HOST/DEVICE. HOST is
 * the host's identity in hexadecimal. DEVICE is the name that the user gave, if the first contact
 * was made with that device, and otherwise empty.
 */
#define TW_LAUNCHERS_NIC "TAGWIRE_LAUNCHERS_NIC"

/* Set by a `tagwire run` that wraps one rank. What its launcher spawns then has no stub. */
#define TW_WRAPS_RANK "TAGWIRE_WRAPS_RANK"

/*
 * Goes before the name of a copy of each setting. Hydra and srun forward the whole environment,
 * Open MPI only OMPI_*. Its own list of further names, mca_base_env_list, would forbid -x.
 */
#define TW_COPY_PREFIX "OMPI_TAGWIRE_"

/* getenv, in any environment. It is safe between fork and exec. */
const char *tw_launch_get(char *const *env, const char *name);

bool tw_launch_is_via_mtl(char *const *env);
bool tw_launch_has_no_device(char *const *env);

/* The value of UCX_TAGWIRE_NAME, or NULL. Unlike the plugin, the stub does not read ucx.conf. */
const char *tw_launch_get_setting(char *const *env, const char *name);
bool tw_launch_wants_stats(char *const *env);

bool tw_launch_list_names(const char *list, const char *name);

/* Whether a list in the style of Open MPI or UCX (unset, "a,b", "^a,b" or "all") admits NAME. */
bool tw_launch_list_admits(const char *list, const char *name);

/* Exits if a setting that was given after `tagwire run`, by -x or a wrapper, is bad. */
void tw_launch_check_later_settings(void);
