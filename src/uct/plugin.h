/* SPDX-License-Identifier: BSD-3-Clause */
/* The plugin's way in. */
#pragma once

/* Of the component, its memory domain and its transport. */
#define TW_UCT_NAME "tagwire"

/* Adds Tagwire to the components of the UCX it was built for. Later calls do nothing. */
__attribute__((visibility("default"))) void tw_plugin_register(void);
