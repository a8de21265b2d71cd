/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks a peer ever less often while it does not answer, as when it computes or has no core. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A source that is posting a burst of sends is silent for a few requests, and then polls. */
#define SN_TOLERATED_SILENCES 8
#define SN_BACKOFF_DOUBLINGS  6

struct sn_backoff {
    uint8_t left;     /* requests that are still to go without asking */
    uint8_t silences; /* in a row */
};

static inline bool sn_backoff_skips(struct sn_backoff *backoff)
{
    if (backoff->left == 0)
        return false;
    backoff->left--;
    return true;
}

static inline void sn_backoff_note(struct sn_backoff *backoff, bool has_answered)
{
    if (has_answered)
        *backoff = (struct sn_backoff){0};
    else if (backoff->silences < SN_TOLERATED_SILENCES + SN_BACKOFF_DOUBLINGS)
        backoff->silences++;
    if (backoff->silences >= SN_TOLERATED_SILENCES)
        backoff->left = 1 << (backoff->silences - SN_TOLERATED_SILENCES);
}
