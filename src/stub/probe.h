/* SPDX-License-Identifier: BSD-3-Clause */
/* Tries the settings and the device in another process, which leaves nothing open in this one. */
#pragma once

#include <stdbool.h>

/* The exit statuses of a probe that has opened a real NIC. The last two come only with traffic. */
enum tw_probe_result {
    TW_PROBE_NIC = 10,
    TW_PROBE_NIC_WITHOUT_LIST, /* only its tag list fails */
    TW_PROBE_NIC_FAILS,
};

/* Runs `COMMAND probe`, and returns its exit status. The cause of a failure has been printed. */
int tw_probe_run(const char *command, bool with_traffic);
