/* SPDX-License-Identifier: BSD-3-Clause */
/* Before the plugin uses a real NIC, it asks the stub how much of that has passed a test. */
#pragma once

enum tw_trust {
    TW_TRUST_ALL,
    TW_TRUST_ALL_BUT_LIST,
    TW_TRUST_NOTHING,
};

/* The stub defines this, so it is NULL in a process without one. */
__attribute__((weak, visibility("default"))) enum tw_trust
tw_contact_find_trust(const char *device);
