/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens the real plugin, if it was built for the UCX that this process runs. */
#pragma once

#include "uct/plugin.h"

/*
 * Registers the transport with the libuct that holds uct_symbol, or says in one line why not.
 * Call it once.
 */
const struct tw_plugin *tw_loader_register_plugin(const void *uct_symbol);
