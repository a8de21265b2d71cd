/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The front matches tags in constant time on behalf of a UCP worker, whose own queues are lists.
 * It uses tm/'s two indexes, src/base and UCP's public calls, so it works with any UCX and any
 * transport. It uses uct/plugin.h only to count and to yield. src/stub/ucp.c hands it the program's
 * calls. docs/internals/front.md explains the design.
 *
 * Two rules keep the order. Every receive in UCP is older than every receive that the front holds,
 * and every message in the front's index is older than every unexpected message in UCP.
 */
#pragma once

#include "front/counters.h"
#include "front/ucp.h"
#include "tm/matcher.h"
#include "tm/unexpected.h"
#include "uct/plugin.h"

#include <stdatomic.h>

#define TW_FRONT_DEFAULT_DEPTH 96

/* What the stub knows of a UCP context. */
struct tw_front_settings {
    size_t depth;             /* of waiting receives, from which the front holds further ones */
    bool counts;              /* keep struct tw_front_counters */
    size_t offload_threshold; /* UCX_TM_THRESH, for the counters */
    ucp_tag_t sender_mask;    /* the context's tag_sender_mask, for the counters */
    ucp_tag_t deferring_bits; /* a receive whose mask lacks one completes only in progress */
    size_t request_size;      /* the program's part of a request, and its two functions */
    ucp_request_init_callback_t request_init;
    ucp_request_cleanup_callback_t request_cleanup;
    const struct tw_plugin *plugin; /* NULL if the next is */
    uct_iface_h iface;              /* the worker's iface of Tagwire's, or NULL */
    /* For a caller that polls under its own lock: takes the place of the plugin's. Else NULL. */
    void (*note_poll)(unsigned work);
};

/* Bits of the gate. While it is 0, a call may go straight to UCP. */
enum {
    TW_GATE_SHARED = 1,  /* several threads may use the worker at once */
    TW_GATE_CLOSED = 2,  /* the front must see every receive and probe */
    TW_GATE_INDEXED = 4, /* it must see only those that may match an indexed message */
    TW_GATE_STATES = TW_GATE_CLOSED | TW_GATE_INDEXED,
    TW_GATE_PASSER = 8, /* added for each thread of a shared worker on its way past the front */
};

/* UCP hashes tags under a full mask into this many lists. All other receives share one more. */
#define TW_FRONT_HASHED_LISTS 1024

/* What one receive adds to the estimates of depth.h while it waits. */
struct tw_front_share {
    size_t load;
    size_t receives; /* that it stands for */
    size_t *list_depth;
};

/* One worker's front. */
struct tw_front {
    /* These are read without the worker's lock. */
    _Atomic(ucp_worker_h) worker; /* NULL once its destruction has begun */
    atomic_uint gate;
    atomic_bool has_work;       /* for progress: a receive is held or due */
    atomic_bool yields;         /* idle threads yield here, since the iface cannot */
    atomic_bool follows_polls;  /* the stub has work of its own after each poll */
    long receives_until_sample; /* the call that takes one of these below 0 is a sample */
    long probes_until_sample;

    /* Bits that are known to be 1, or 0, in the tag of every indexed message. */
    _Atomic ucp_tag_t indexed_ones, indexed_zeros;

    /* Each is the worker while its condition holds and else NULL, so one comparison tests both. */
    _Atomic(ucp_worker_h) worker_if_open;    /* the gate is 0 */
    _Atomic(ucp_worker_h) worker_if_shared;  /* it is shared and not closed, and nothing defers */
    _Atomic(ucp_worker_h) worker_if_indexed; /* it is TW_GATE_INDEXED, and nothing defers */
    _Atomic(ucp_worker_h) worker_if_idle;    /* no work, no yields, and no polls to follow */
    struct tw_front_settings settings;
    ucp_tag_t unused_tag;
    struct tw_front *_Atomic next_in_bucket;

    struct tw_matcher held;
    ucs_list_link_t due; /* receives that have their message, and wait for progress */
    struct tw_unexpected index;

    /* When to hold receives and index messages; see depth.h. */
    size_t load;  /* the estimated depth of the posted queue, weighted by mask */
    size_t depth; /* the same without weights */
    size_t next_sample_stands_for;
    size_t early_receives;   /* that still get the lower limit */
    size_t watched_calls;    /* that are all samples, once the index is empty */
    size_t partial_searches; /* samples that passed UCP's oldest message, by their masks */
    size_t full_searches;
    size_t full_patience;   /* how many of the latter it takes to index the messages */
    ucp_tag_t searched_tag; /* by the last of them */
    size_t collisions; /* grows when those share one of UCP's lists, and fades when they do not */
    uint64_t passed_message; /* the oldest one, at the last sample that passed it */
    size_t doubt;            /* grows while indexing does not pay */
    uint32_t random;
    bool wants_gate_closed;
    bool wants_hand_back;

    struct tw_front_receive *receives; /* all that were ever made */
    ucs_list_link_t spare_receives;
    size_t waiting;
    struct tw_front_counters counters;
    size_t list_depths[TW_FRONT_HASHED_LISTS + 1]; /* estimated, and with the held receives */
    bool is_taken; /* by a worker; a front is never freed, so that lookups need no lock */
};

/* Gives a new worker its front. If that fails, UCP serves the worker alone. */
bool tw_front_open(ucp_worker_h worker, const struct tw_front_settings *settings);

/* Call the first before UCP destroys the worker, and the second after. */
void tw_front_detach(struct tw_front *front);
void tw_front_close(struct tw_front *front);

/* From now on no call of progress goes straight to UCP. */
void tw_front_follow_polls(struct tw_front *front);

/* Calls VISIT for each open front. */
void tw_front_visit(void (*visit)(const struct tw_front *front));

/* Most processes have one worker, which gets this front. */
extern __attribute__((visibility("hidden"))) struct tw_front tw_first_front;

/* NULL if the worker has none. */
struct tw_front *tw_front_find(ucp_worker_h worker);

TW_INLINE bool tw_front_names(_Atomic(ucp_worker_h) *field, ucp_worker_h worker)
{
    return atomic_load_explicit(field, memory_order_acquire) == worker;
}

TW_INLINE bool tw_front_defers(const struct tw_front *front, ucp_tag_t mask)
{
    return (~mask & front->settings.deferring_bits) != 0;
}

/* Whether a call may go straight to UCP: the worker is not shared, and the call is no sample. */
TW_INLINE bool tw_front_lets_pass(struct tw_front *front, ucp_worker_h worker, long *countdown)
{
    return tw_likely(tw_front_names(&front->worker_if_open, worker)) &&
           tw_likely(--*countdown >= 0);
}

TW_INLINE bool tw_front_lets_receive_pass(struct tw_front *front, ucp_worker_h worker,
                                          ucp_tag_t mask)
{
    return tw_likely(tw_front_names(&front->worker_if_open, worker)) &&
           tw_likely(!tw_front_defers(front, mask)) &&
           tw_likely(--front->receives_until_sample >= 0);
}

TW_INLINE bool tw_front_misses_index(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask)
{
    const ucp_tag_t ones = atomic_load_explicit(&front->indexed_ones, memory_order_relaxed);
    const ucp_tag_t zeros = atomic_load_explicit(&front->indexed_zeros, memory_order_relaxed);

    return (((ones & ~tag) | (zeros & tag)) & mask) != 0;
}

/* The same beside a few indexed messages, which may wait for long. */
TW_INLINE bool tw_front_lets_pass_index(struct tw_front *front, ucp_worker_h worker,
                                        long *countdown, ucp_tag_t tag, ucp_tag_t mask)
{
    return tw_front_names(&front->worker_if_indexed, worker) &&
           tw_front_misses_index(front, tag, mask) && --*countdown >= 0;
}

/* For a call that may not pass: each takes the place of the UCP call that it is named after. */
ucs_status_ptr_t tw_front_tag_recv(struct tw_front *front, void *buffer, size_t count,
                                   ucp_tag_t tag, ucp_tag_t mask, const ucp_request_param_t *param);
ucp_tag_message_h tw_front_tag_probe(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask,
                                     int remove, ucp_tag_recv_info_t *info);
void tw_front_request_cancel(struct tw_front *front, void *request);

/* After UCP's progress, if has_work: matches what has arrived. Returns how much it did. */
unsigned tw_front_progress(struct tw_front *front);
