/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens Tagwire through the public UCT API, as UCP does. */
#pragma once

#include <uct/api/uct.h>

struct tw_cli_transport {
    uct_component_h component;
    uct_md_h md;
    ucs_async_context_t *async;
    uct_worker_h worker;
    uct_iface_h iface;
};

/* Exits with "cannot ACTION" if STATUS is an error. */
void tw_cli_require_status(ucs_status_t status, const char *action);

/* Loads the plugin and returns its component, or exits; the stub has said why. */
uct_component_h tw_cli_transport_load(void);

/*
 * Opens the device that UCX_TAGWIRE_DEVICE selects, or exits; the plugin has said why.
 * extra, which may be NULL, holds further parameters for the iface, such as callbacks.
 */
void tw_cli_transport_open(struct tw_cli_transport *transport, const uct_iface_params_t *extra);

void tw_cli_transport_close(struct tw_cli_transport *transport);
