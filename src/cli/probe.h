/* SPDX-License-Identifier: BSD-3-Clause */
/* Tries the settings and the device once, so that a job fails before its ranks start. */
#pragma once

/* Exits with the cause if a rank on this host could not use Tagwire. */
void tw_probe_device(void);
