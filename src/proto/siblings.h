/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps yields from starving a poller's siblings, the other threads of its process.
 *
 * A program may poll under a lock of its own. A sibling that spins on that lock gets it only if the
 * poller loses its core outside the lock, and for that the poller must use up a time slice. So when
 * siblings keep running and yet nothing moves, the whole process pauses its yields.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One poller's watch. It starts zeroed. */
struct tw_siblings {
    /* Since the last look, it has found work or a sibling has polled. The poller sets it too. */
    bool has_seen_progress;
    uint64_t next_look;
    uint64_t next_pause; /* from then on one is due even if things move */
    int64_t time;        /* the most that the siblings can have used by the last look */
    bool have_run;       /* between the last two looks */
};

/* True during a pause. */
bool tw_siblings_need_preemption(struct tw_siblings *siblings, uint64_t now);

/* Call this after a yield that has let another thread or process run. It may begin a pause. */
void tw_siblings_watch(struct tw_siblings *siblings, uint64_t now);
