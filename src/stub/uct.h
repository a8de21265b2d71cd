/* SPDX-License-Identifier: BSD-3-Clause */
/* The stub's part in UCT: it adds the plugin, and shows it the ifaces of other transports. */
#pragma once

#include "uct/plugin.h"

/* Loads the plugin on the first call. NULL with no device, or if it was built for another UCX. */
const struct tw_plugin *tw_stub_plugin(void);

/* From now on, each iface that opens is passed to the plugin's guard_list. */
void tw_stub_guard_lists(void);
