/* SPDX-License-Identifier: BSD-3-Clause */
/* Tries the settings and the device in another process, which leaves nothing open in this one. */
#pragma once

#include <stdbool.h>

/* Runs `COMMAND probe`, and returns its exit status. If that is not 0, the cause was printed. */
int tw_probe_run(const char *command, bool with_traffic);
