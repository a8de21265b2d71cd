/* SPDX-License-Identifier: BSD-3-Clause */
/* The plugin's way in. */
#pragma once

#include <uct/api/uct.h>

/* Of the component, its memory domain and its transport. */
#define TW_UCT_NAME "tagwire"

/* Adds Tagwire to the components of the UCX it was built for. Later calls do nothing. */
__attribute__((visibility("default"))) void tw_plugin_register(void);

/* For programs that have the plugin linked in. Registers it if need be. */
uct_component_h tw_plugin_component(void);
