/* SPDX-License-Identifier: BSD-3-Clause */
/* What the stub asks of the memory domains that UCP opens, since UCP has no way to pass it on. */
#pragma once

#include <stdbool.h>

struct tw_rules {
    /* Neighbours are unreachable, or UCP would still send them large messages through the NIC. */
    bool leaves_neighbours;
    /* A receive with a full mask is left to UCP, since more than one sender could match it. */
    bool leaves_full_masks;
    /*
     * UCP packs an eager message whole before any of it is sent, but sends a rendezvous piece by
     * piece while the receiver unpacks. Before 1.16, all that UCP cannot send as a short message
     * goes by rendezvous from the size of a packed active message on, so this rule lowers that
     * size. It affects data with gaps, and synchronous sends too.
     */
    bool packs_in_pieces;
    /* MPI ends each epoch with a flush, so a put need not wait for its target. */
    bool flushes_puts;
};

/* For the domains that this thread opens from now on. */
extern _Thread_local struct tw_rules tw_rules;
