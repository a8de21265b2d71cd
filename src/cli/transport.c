/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens Tagwire for a subcommand, which exits if that fails. */
#include "cli/transport.h"

#include "cli/cli.h"

#include <stdlib.h>

void tw_cli_require_status(ucs_status_t status, const char *action)
{
    if (UCS_STATUS_IS_ERR(status))
        tw_cli_fail(EXIT_FAILURE, "cannot %s: %s", action, ucs_status_string(status));
}

uct_component_h tw_cli_transport_load(void)
{
    uct_component_h component = tw_client_find_component();

    if (!component)
        tw_cli_fail(EXIT_FAILURE, "UCX could not load the plugin");
    return component;
}

void tw_cli_transport_open(struct tw_client *transport, const uct_iface_params_t *extra)
{
    ucs_status_t status = tw_client_open_device(transport, tw_cli_transport_load(), NULL);

    if (status == UCS_OK)
        status = tw_client_open_iface(transport, extra ? *extra : (uct_iface_params_t){0});
    tw_cli_require_status(status, "open the device");
}
