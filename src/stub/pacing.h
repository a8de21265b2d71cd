/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes a long eager send of an MPI synchronous now and then. See TW_PACE in uct/plugin.h. */
#pragma once

#include <stddef.h>

/* Call this for each new worker. UP_TO is tw_activity.paced_up_to for an MPI's, and else 0. */
void tw_pacing_note_worker(size_t up_to);
