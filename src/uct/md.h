/* SPDX-License-Identifier: BSD-3-Clause */
/* The memory domain: an open device, and the settings for the ifaces on it. */
#pragma once

#include "device/device.h"
#include "port/settings.h"
#include "uct/abi.h"
#include "uct/address.h"
#include "uct/rules.h"

struct tw_md {
    struct uct_md super;
    struct tw_device *device;
    struct tw_device_address address;
    struct tw_settings settings;
    struct tw_rules rules;
    bool serves_ucp; /* known once an iface has opened */
};

static inline struct tw_md *tw_md_of(uct_md_h md)
{
    return (struct tw_md *)md;
}

ucs_status_t tw_md_open(uct_component_h component, const char *name, const uct_md_config_t *config,
                        uct_md_h *result);
