/* SPDX-License-Identifier: BSD-3-Clause */
/* How many lanes a new inbox has address space for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Two for each of the job's ranks on this host, or 0 outside an MPI job. */
uint32_t sn_lanes_of_job(void);

/* The most that a port can have, unless memory that is never touched counts against a limit. */
uint32_t sn_lane_budget(bool is_memory_locked);
