/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes callers in, and limits the strangers: those that have not shown the token yet. */
#pragma once

#include "hns/rc/manager.h"

/* Both need the manager's lock. */
void tw_rc_listener_accept(struct tw_rc_manager *manager);
/* Closes the strangers' calls that were accepted before this time. */
void tw_rc_strangers_dismiss(struct tw_rc_manager *manager, uint64_t before);
