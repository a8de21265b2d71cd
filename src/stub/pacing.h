/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes a long eager send of an MPI synchronous now and then. See TW_PACE in uct/plugin.h. */
#pragma once

#include <stddef.h>

/* UP_TO is the iface's tw_activity.paced_up_to. */
void tw_pacing_start(size_t up_to);
