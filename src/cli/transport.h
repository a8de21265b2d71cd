/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens Tagwire for a subcommand, which exits if that fails. */
#pragma once

#include "uct/client.h"

/* Exits with "cannot ACTION" if STATUS is an error. */
void tw_cli_require_status(ucs_status_t status, const char *action);

/* Loads the plugin and returns its component, or exits; the stub has said why. */
uct_component_h tw_cli_transport_load(void);

/*
 * Opens the device that UCX_TAGWIRE_DEVICE selects, or exits; the plugin has said why.
 * EXTRA, which may be NULL, holds further parameters for the iface, such as callbacks.
 */
void tw_cli_transport_open(struct tw_client *transport, const uct_iface_params_t *extra);
