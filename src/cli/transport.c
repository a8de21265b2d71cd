/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens Tagwire through the public UCT API, as UCP does. */
#include "cli/transport.h"

#include "cli/cli.h"
#include "uct/plugin.h"

#include <stdlib.h>
#include <string.h>

void tw_cli_require_status(ucs_status_t status, const char *action)
{
    if (UCS_STATUS_IS_ERR(status))
        tw_cli_fail(EXIT_FAILURE, "cannot %s: %s", action, ucs_status_string(status));
}

uct_component_h tw_cli_transport_load(void)
{
    uct_component_h *components;
    uct_component_h found = NULL;
    unsigned count;

    if (uct_query_components(&components, &count) != UCS_OK)
        tw_cli_fail(EXIT_FAILURE, "UCX could not load the plugin");
    for (unsigned i = 0; i < count; i++) {
        uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
        if (uct_component_query(components[i], &attr) == UCS_OK && !strcmp(attr.name, TW_UCT_NAME))
            found = components[i];
    }
    uct_release_component_list(components);
    if (!found)
        tw_cli_fail(EXIT_FAILURE, "UCX could not load the plugin");
    return found;
}

static void open_md(struct tw_cli_transport *transport)
{
    uct_md_config_t *config;

    tw_cli_require_status(uct_md_config_read(transport->component, NULL, NULL, &config),
                          "read the settings");
    ucs_status_t status = uct_md_open(transport->component, TW_UCT_NAME, config, &transport->md);
    uct_config_release(config);
    tw_cli_require_status(status, "open the device");
}

static void open_iface(struct tw_cli_transport *transport, const char *device,
                       const uct_iface_params_t *extra)
{
    uct_iface_params_t params = extra ? *extra : (uct_iface_params_t){0};
    uct_iface_config_t *config;

    params.field_mask |= UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE;
    params.open_mode = UCT_IFACE_OPEN_MODE_DEVICE;
    params.mode.device.tl_name = TW_UCT_NAME;
    params.mode.device.dev_name = device;

    tw_cli_require_status(uct_md_iface_config_read(transport->md, TW_UCT_NAME, NULL, NULL, &config),
                          "read the settings");
    ucs_status_t status =
        uct_iface_open(transport->md, transport->worker, &params, config, &transport->iface);
    uct_config_release(config);
    tw_cli_require_status(status, "open the device");
}

void tw_cli_transport_open(struct tw_cli_transport *transport, const uct_iface_params_t *extra)
{
    uct_tl_resource_desc_t *devices;
    unsigned count;

    transport->component = tw_cli_transport_load();
    open_md(transport);
    tw_cli_require_status(
        ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &transport->async),
        "create an async context");
    tw_cli_require_status(
        uct_worker_create(transport->async, UCS_THREAD_MODE_SINGLE, &transport->worker),
        "create a worker");

    tw_cli_require_status(uct_md_query_tl_resources(transport->md, &devices, &count),
                          "list the devices");
    tw_cli_require_status(count ? UCS_OK : UCS_ERR_NO_DEVICE, "open the device");
    open_iface(transport, devices[0].dev_name, extra);
    uct_release_tl_resource_list(devices);
}

void tw_cli_transport_close(struct tw_cli_transport *transport)
{
    uct_iface_close(transport->iface);
    uct_worker_destroy(transport->worker);
    ucs_async_context_destroy(transport->async);
    uct_md_close(transport->md);
}
