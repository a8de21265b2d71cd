/* SPDX-License-Identifier: BSD-3-Clause */
/* The UCX_TAGWIRE_* settings, as UCX's parser fills them in. */
#pragma once

#include "device/device.h"
#include "port/settings.h"

#include <ucs/config/parser.h>

#define TW_CONFIG_PREFIX "TAGWIRE_"

/* They are the memory domain's configuration, and hold for every iface on it. */
struct tw_config {
    struct tw_device_settings device;
    struct tw_settings iface;
    unsigned front_depth; /* here to be checked and listed; the stub reads it for itself */
};

extern ucs_config_field_t tw_config_table[];
