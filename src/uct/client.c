/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens Tagwire through the public UCT API. */
#include "uct/client.h"

#include "uct/plugin.h"

#include <string.h>

uct_component_h tw_client_find_component(void)
{
    uct_component_h *components, found = NULL;
    unsigned count;

    if (uct_query_components(&components, &count) != UCS_OK)
        return NULL;
    for (unsigned i = 0; i < count; i++) {
        uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};

        if (uct_component_query(components[i], &attr) == UCS_OK && !strcmp(attr.name, TW_UCT_NAME))
            found = components[i];
    }
    uct_release_component_list(components);
    return found;
}

/* Later releases of UCX want the table's prefix in the name, and earlier ones refuse it. */
ucs_status_t tw_client_choose_device(uct_md_config_t *config, const char *name)
{
    return uct_config_modify(config, "DEVICE", name) == UCS_OK
               ? UCS_OK
               : uct_config_modify(config, "TAGWIRE_DEVICE", name);
}

ucs_status_t tw_client_open_device(struct tw_client *client, uct_component_h component,
                                   const char *name)
{
    uct_md_config_t *config;
    ucs_status_t status = uct_md_config_read(component, NULL, NULL, &config);

    *client = (struct tw_client){.component = component};
    if (status != UCS_OK)
        return status;
    if (name)
        status = tw_client_choose_device(config, name);
    if (status == UCS_OK)
        status = uct_md_open(component, TW_UCT_NAME, config, &client->md);
    uct_config_release(config);
    return status;
}

static ucs_status_t open_iface_on(struct tw_client *client, const char *device,
                                  uct_iface_params_t params)
{
    uct_iface_config_t *config;
    ucs_status_t status = uct_md_iface_config_read(client->md, TW_UCT_NAME, NULL, NULL, &config);

    if (status != UCS_OK)
        return status;
    params.field_mask |= UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE;
    params.open_mode = UCT_IFACE_OPEN_MODE_DEVICE;
    params.mode.device.tl_name = TW_UCT_NAME;
    params.mode.device.dev_name = device;
    status = uct_iface_open(client->md, client->worker, &params, config, &client->iface);
    uct_config_release(config);
    return status;
}

ucs_status_t tw_client_open_iface(struct tw_client *client, uct_iface_params_t params)
{
    uct_tl_resource_desc_t *devices;
    unsigned count;
    ucs_status_t status = ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &client->async);

    if (status == UCS_OK)
        status = uct_worker_create(client->async, UCS_THREAD_MODE_SERIALIZED, &client->worker);
    if (status == UCS_OK)
        status = uct_md_query_tl_resources(client->md, &devices, &count);
    if (status != UCS_OK)
        return status;
    status = count > 0 ? open_iface_on(client, devices[0].dev_name, params) : UCS_ERR_NO_DEVICE;
    uct_release_tl_resource_list(devices);
    return status;
}

void tw_client_close(struct tw_client *client)
{
    if (client->iface)
        uct_iface_close(client->iface);
    if (client->worker)
        uct_worker_destroy(client->worker);
    if (client->async)
        ucs_async_context_destroy(client->async);
    if (client->md)
        uct_md_close(client->md);
}
