/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Opens Tagwire through the public UCT API, as UCP does. This is for the MTL and the command, and
 * is no part of the plugin. Where a call fails, the plugin or UCX has logged the cause.
 */
#pragma once

#include <uct/api/uct.h>

struct tw_client {
    uct_iface_h iface;
    uct_worker_h worker;
    ucs_async_context_t *async;
    uct_md_h md;
    uct_component_h component;
};

/* NULL if the plugin is not loaded. */
uct_component_h tw_client_find_component(void);

ucs_status_t tw_client_choose_device(uct_md_config_t *config, const char *name);

/* With no NAME, it opens the device that the settings name. tw_client_close follows in any case. */
ucs_status_t tw_client_open_device(struct tw_client *client, uct_component_h component,
                                   const char *name);

/* PARAMS holds the caller's callbacks. */
ucs_status_t tw_client_open_iface(struct tw_client *client, uct_iface_params_t params);

/* Closes whatever is open. */
void tw_client_close(struct tw_client *client);
