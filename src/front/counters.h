/* SPDX-License-Identifier: BSD-3-Clause */
/* What the front has seen of one UCP worker. It counts only under UCX_TAGWIRE_STATS. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tw_front_counters {
    uint64_t receives;       /* posted by tag, or made by a matched probe */
    uint64_t wildcards;      /* receives whose mask leaves the sender or the tag open */
    uint64_t probes;         /* calls, whether or not they found a message */
    uint64_t bytes;          /* in the messages that those receives got */
    uint64_t posted_max;     /* the most receives that waited at once, in UCP and in the front */
    uint64_t unexpected_max; /* the most messages that waited at once in the front's index */

    /* Why receives were not offloaded. Each counts under the first cause that applies. */
    uint64_t probed;         /* a matched probe took its message */
    uint64_t late;           /* its message was there before it */
    uint64_t held;           /* the queue was deep, so the front matched it */
    uint64_t offload_off;    /* UCX_TM_THRESH is inf, by the user's choice or the stub's */
    uint64_t not_contiguous; /* its datatype */
    uint64_t any_source;     /* its mask leaves out bits of the context's tag_sender_mask */
    uint64_t small;          /* its buffer is under UCX_TM_THRESH */
    uint64_t behind;         /* an earlier receive that was not offloaded has to match first */
    uint64_t unknown_sender; /* UCP has not yet seen its sender on Tagwire */
};

/* The fields' names in a line of counters. The last has no name. */
extern const struct tw_counter_key {
    const char *name;
    size_t offset;
    bool is_maximum; /* a job's figure is the largest of its ranks', and not their sum */
} tw_front_counter_keys[];

#define TW_COUNTERS_TEXT_MAX 768

/* Writes " rank=R host=H mpi=M route=R receives=N ...". */
void tw_front_counters_format(const struct tw_front_counters *counters, const char *rank,
                              const char *route, const char *mpi, char text[TW_COUNTERS_TEXT_MAX]);
