/* SPDX-License-Identifier: BSD-3-Clause */
/* How many lanes a new inbox has address space for. */
#pragma once

#include <stdint.h>

/* All that a port can have, unless the host charges for memory that is never touched. FRESH is a
 * page that has just been mapped. */
uint32_t sn_lane_budget(void *fresh);
