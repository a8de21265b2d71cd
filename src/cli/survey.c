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

int tw_survey_take(struct tw_survey *survey, const char *name, FILE *description,
                   struct tw_error *error)
{
    uct_md_config_t *parsed;

    if (uct_md_config_read(tw_cli_transport_load(), NULL, NULL, &parsed) != UCS_OK ||
        (name && tw_client_choose_device(parsed, name) != UCS_OK))
        tw_cli_fail(EXIT_FAILURE, "cannot read the settings");

    const struct tw_config *config = (const struct tw_config *)parsed;

    if (tw_settings_check(&config->iface, error))
        tw_cli_fail(EXIT_FAILURE, "%s", error->text);

    int result = survey_device(survey, config, description, error);

    uct_config_release(parsed);
    return result;
}

static void print_limits(const struct tw_survey *survey, FILE *out)
{
    const struct tw_limits *limits = &survey->limits;

    if (limits->nic_list_size)
        fprintf(out, "  matching: by the NIC for %zu posted receives, by the host beyond that\n",
                limits->nic_list_size);
    else
        fprintf(out, "  matching: by the host\n");
    fprintf(out, "  largest short message: %zu bytes\n", limits->max_short);
    fprintf(out, "  largest eager message: %zu bytes\n", limits->max_eager);
    fprintf(out, "  largest rendezvous, put or get: %zu bytes\n", limits->max_rma);
    fprintf(out, "  atomics: %s\n",
            limits->atomics32   ? "32 and 64 bits"
            : limits->atomics64 ? "64 bits"
                                : "none; UCP sends active messages instead");
}

static void print_device(const char *name, void *out)
{
    struct tw_survey survey;
    struct tw_error error;

    fprintf(out, "\n%s\n", name);
    if (tw_survey_take(&survey, name, out, &error))
        fprintf(out, "  unavailable: %s\n", error.text);
    else
        print_limits(&survey, out);
}

void tw_survey_print_all(FILE *out)
{
    tw_device_list(print_device, out);
}
