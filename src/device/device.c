/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds a device by name among the drivers. */

#include "device/device.h"

#include "base/compiler.h"
#include "device/soft.h"
#include "device/verbs.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <strings.h>
#include <ucs/debug/log_def.h>

/* "auto" takes the first device that opens, so hardware comes first. */
static const struct tw_device_driver *const drivers[] = {
    &tw_verbs_driver,
    &tw_soft_driver,
};

struct search {
    const struct tw_device_driver *driver;
    const struct tw_device_settings *settings;
    bool found;
    struct tw_device *device;
    struct tw_error *error;
    char names[200];
};

void tw_device_list(tw_device_visitor *visit, void *argument)
{
    for (size_t i = 0; i < TW_COUNT(drivers); i++)
        drivers[i]->list(visit, argument);
}

/* Ports that are down or of another kind are common. Any other cause deserves a warning. */
static void warn_of_skipping(const char *name, const struct tw_error *error)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT; /* UCP opens the device more than once */

    if (error->code != ENETDOWN && error->code != EOPNOTSUPP &&
        !atomic_flag_test_and_set(&has_warned))
        ucs_warn("tagwire: going on without %s: %s", name, error->text);
}

static void try_device(const char *name, void *argument)
{
    struct search *search = argument;
    const size_t listed = strlen(search->names);
    const bool is_auto = strcmp(search->settings->name, "auto") == 0;

    snprintf(search->names + listed, sizeof(search->names) - listed, ", %s", name);
    if (search->device || !(is_auto || strcasecmp(search->settings->name, name) == 0))
        return;
    search->found = true;
    search->device = search->driver->open(name, search->settings, search->error);
    if (!search->device && is_auto)
        warn_of_skipping(name, search->error);
}

struct tw_device *tw_device_open(const struct tw_device_settings *settings, struct tw_error *error)
{
    struct search search = {.settings = settings, .error = error};

    for (size_t i = 0; i < TW_COUNT(drivers) && !search.device; i++) {
        search.driver = drivers[i];
        search.driver->list(try_device, &search);
    }
    if (!search.found)
        tw_error_set(error, ENODEV,
                     "there is no device '%s'; valid values of UCX_TAGWIRE_DEVICE are auto%s",
                     settings->name, search.names);
    return search.device;
}

const char *tw_family_name(enum tw_family family)
{
    static const char *const names[] = {
        [TW_FAMILY_MLX5] = "mlx5", [TW_FAMILY_MLX4] = "mlx4", [TW_FAMILY_HNS] = "hns"};

    return (size_t)family < TW_COUNT(names) && names[family] ? names[family] : "unknown";
}
