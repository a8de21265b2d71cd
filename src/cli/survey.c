/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens a device and a transport on it, for the limits that UCT has no attribute for. */

#include "cli/survey.h"

#include "cli/cli.h"
#include "cli/transport.h"
#include "uct/config.h"

#include <stdlib.h>
#include <string.h>

static int read_limits(struct tw_limits *limits, struct tw_device *device,
                       const struct tw_settings *settings, struct tw_error *error)
{
    const struct tw_callbacks none = {0};
    struct tw_transport *transport = tw_transport_open(device, settings, &none, error);

    if (!transport)
        return -1;
    tw_transport_get_limits(transport, limits);
    tw_transport_close(transport);
    return 0;
}

static int survey_device(struct tw_survey *survey, const struct tw_config *config,
                         FILE *description, struct tw_error *error)
{
    struct tw_device *device = tw_device_open(&config->device, error);

    if (!device)
        return -1;
    memcpy(survey->name, device->name, sizeof(survey->name));
    survey->family = device->family;
    survey->capabilities = device->capabilities;
    survey->cross_memory = config->device.cross_memory;
    if (description)
        device->ops->describe(device, description);

    int result = read_limits(&survey->limits, device, &config->iface, error);

    device->ops->close(device);
    return result;
}

/* Later releases of UCX want the table's prefix in the name, and earlier ones refuse it. */
static bool choose_device(uct_md_config_t *config, const char *name)
{
    return uct_config_modify(config, "DEVICE", name) == UCS_OK ||
           uct_config_modify(config, "TAGWIRE_DEVICE", name) == UCS_OK;
}

int tw_survey_take(struct tw_survey *survey, const char *name, FILE *description,
                   struct tw_error *error)
{
    uct_md_config_t *parsed;

    if (uct_md_config_read(tw_cli_transport_load(), NULL, NULL, &parsed) != UCS_OK ||
        (name && !choose_device(parsed, name)))
        tw_cli_fail(EXIT_FAILURE, "cannot read the settings");

    const struct tw_config *config = (const struct tw_config *)parsed;

    if (tw_settings_check(&config->iface, error))
        tw_cli_fail(EXIT_FAILURE, "%s", error->text);

    int result = survey_device(survey, config, description, error);

    uct_config_release(parsed);
    return result;
}
