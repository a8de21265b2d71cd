/* SPDX-License-Identifier: BSD-3-Clause */
/* Passes traffic through a real NIC before a job is trusted to it. */
#pragma once

/* Returns a tw_probe_result. Unless that is TW_PROBE_NIC, one line has said what failed. */
int tw_contact_make(void);
