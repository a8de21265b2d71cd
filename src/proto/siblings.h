/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps yields from starving a poller's siblings, the other threads of its process.
 *
 * A program may poll under a lock of its own. A sibling that spins on that lock gets it only if the
 * poller loses its core outside the lock, and for that the poller must use up a time slice. So when
 * siblings are busy and yet nothing moves, all pollers of the process pause their yields.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One poller's watch. It starts zeroed. */
struct tw_siblings {
    /* Since the last look, a sibling has yielded, or the poller has found work and set this. */
    bool has_seen_progress;
    unsigned stuck_looks; /* in a row */
    long preemptions;     /* of the siblings, at the last look */
    uint64_t last_look;
    uint64_t busy_since;
};

bool tw_yields_are_paused(uint64_t now);

/* Call this after a yield that has let another thread or process run. It may begin a pause. */
void tw_siblings_watch(struct tw_siblings *siblings, uint64_t now);
