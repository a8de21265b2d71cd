/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The reader's side of an RDMA read; push.h has the source's.
 *
 * The reader puts one order at a time in the struct sn_pull of its lane in the source's inbox. So
 * in a rendezvous the roles turn round: the message's receiver is that lane's sender, and the
 * message's sender is its target.
 */
#pragma once

#include "softnic/request.h"

/* Whether the link has a lane whose pull may take a new order. */
bool sn_pull_is_free(struct sn_link *link);
/* Orders the request's bytes from cursor->done on. */
void sn_pull_ask(struct sn_link *link, const struct sn_request *request, struct sn_cursor *cursor,
                 enum sn_order_kind kind);
/* False if the peer has moved the order out of ASKED first. */
bool sn_pull_withdraw(struct sn_link *link, struct sn_cursor *cursor);
/* Ends the order, so that the source writes no more for it. */
void sn_pull_recall(struct sn_link *link, struct sn_cursor *cursor);

/* Lists the read's buffer, so that a cancel finds it. The source may write to it under PERMIT. */
void sn_pull_open_sink(struct sn_link *link, const struct sn_request *request,
                       struct sn_cursor *cursor, struct sn_permit *permit);
/* Copies out what the source has pushed. False if the source's figures make no sense. */
bool sn_pull_take_staged(struct sn_link *link, const struct sn_request *request,
                         struct sn_cursor *cursor);

/* Frees the link's pull, which CURSOR holds, whatever state it is in. */
void sn_pull_end(struct sn_link *link, struct sn_cursor *cursor);

static inline uint32_t sn_pull_state(uint32_t state, enum sn_pull_phase phase)
{
    return (state & ~(uint32_t)SN_PULL_PHASE_MASK) | phase;
}

static inline enum sn_pull_phase sn_pull_phase(const struct sn_pull *pull)
{
    return atomic_load_explicit(&pull->state, memory_order_acquire) & SN_PULL_PHASE_MASK;
}

/* The bytes copied between two looks at the other side: enough pieces for the two to overlap. */
static inline uint32_t sn_pull_chunk(uint32_t length)
{
    return tw_min(tw_max(tw_power_of_two_at_least(length) / 4, 8192), SN_STAGING_SIZE / 8);
}

/* How long one side waits for the other: a fraction of what going it alone would cost. */
static inline uint64_t sn_pull_patience(uint32_t bytes_left)
{
    return tw_min(3 * TW_MICROSECOND + bytes_left / 32, 50 * TW_MICROSECOND);
}

/* A side that takes longer to move so many bytes has been stopped, or has waited for a core. */
static inline uint64_t sn_pull_longest_copy(uint32_t bytes)
{
    return TW_MILLISECOND + 2 * (uint64_t)bytes;
}

/* True once PATIENCE has passed since *SINCE, which the first call sets. */
static inline bool sn_pull_is_overdue(struct sn_port *port, uint64_t *since, uint64_t patience)
{
    const uint64_t now = tw_now();

    port->cannot_sleep = true;
    if (*since == 0)
        *since = now;
    return now - *since >= patience;
}
