/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The descriptor that a sleeping port waits on. Peers send to an abstract socket, which they need
 * no rights over the process for, and a timer covers dead ones.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct sn_waker {
    int fd; /* readable when the socket or the timer is */
    int socket;
    int timer;
    bool timer_is_set;
    uint64_t name; /* the socket's; random */
};

int sn_waker_open(struct sn_waker *waker, struct tw_error *error);
void sn_waker_close(struct sn_waker *waker);

/* Makes it unreadable until a peer wakes it or, WITH_TIMER, a moment has passed. */
void sn_waker_reset(struct sn_waker *waker, bool with_timer);

/* Makes the waker of that NAME readable, in whichever process. False if it could not. */
bool sn_waker_wake(uint64_t name);
