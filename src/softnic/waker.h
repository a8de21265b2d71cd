/* SPDX-License-Identifier: BSD-3-Clause */
/* The descriptor that a sleeping port waits on: peers write to a pipe, and a timer covers dead
 * ones. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct sn_waker {
    int fd; /* readable when the pipe or the timer is */
    int pipe[2];
    int timer;
    bool timer_is_set;
};

int sn_waker_open(struct sn_waker *waker, struct tw_error *error);
void sn_waker_close(struct sn_waker *waker);

/* Makes it unreadable until a peer writes or, WITH_TIMER, a moment has passed. */
void sn_waker_reset(struct sn_waker *waker, bool with_timer);
