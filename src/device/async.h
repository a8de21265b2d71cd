/* SPDX-License-Identifier: BSD-3-Clause */
/* Hands a descriptor to UCX's async thread. */
#pragma once

#include "base/error.h"

#include <ucs/async/async_fwd.h>

/* The thread calls ON_READABLE until ucs_async_remove_handler. NAME says what FD is, for errors. */
int tw_async_watch(int fd, ucs_async_event_cb_t on_readable, void *argument, const char *name,
                   struct tw_error *error);
