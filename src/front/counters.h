/* SPDX-License-Identifier: BSD-3-Clause */
/* What the front has seen of one UCP worker. It counts only under UCX_TAGWIRE_STATS. */
#pragma once

#include <stdint.h>

struct tw_front_counters {
    uint64_t receives;       /* posted by tag; one that follows a matched probe is not among them */
    uint64_t wildcards;      /* receives whose mask leaves the sender or the tag open */
    uint64_t probes;         /* calls, whether or not they found a message */
    uint64_t bytes;          /* in the messages that those receives got */
    uint64_t posted_max;     /* the most receives that waited at once, in UCP and in the front */
    uint64_t unexpected_max; /* the most messages that waited at once in the front's index */

    /* Why receives were not offloaded. Each counts under the first cause that applies. */
    uint64_t late;           /* its message was there before it */
    uint64_t held;           /* the queue was deep, so the front matched it */
    uint64_t not_contiguous; /* its datatype */
    uint64_t any_source;     /* its mask leaves out bits of the context's tag_sender_mask */
    uint64_t small;          /* its buffer is under UCX_TM_THRESH */
};
