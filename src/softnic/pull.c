/* SPDX-License-Identifier: BSD-3-Clause */
/* The reader's orders to the source of an RDMA read. */

#include "softnic/pull.h"

bool sn_pull_is_free(struct sn_link *link)
{
    return sn_link_claim(link) && sn_pull_phase(&link->lane->pull) != SN_PULL_WRITING;
}

void sn_pull_open_sink(struct sn_link *link, const struct sn_request *request,
                       struct sn_cursor *cursor, struct sn_permit *permit)
{
    if (!cursor->sink.is_open)
        cursor->sink = (struct sn_sink){.address = (uintptr_t)request->local.items[0].iov_base,
                                        .length = request->length};
    sn_memory_open_sink(link->peer->port->memory, &cursor->sink, permit, cursor->done);
}

/* The source polls this line, so it is written only for a change. */
static void choose_stores(struct sn_link *link, const struct sn_request *request, uint32_t bytes)
{
    _Atomic bool *wanted = &link->lane->pull.wants_uncached;
    const bool is_uncached = sn_stores_choose(link, request->length, bytes);

    if (is_uncached != atomic_load_explicit(wanted, memory_order_relaxed))
        atomic_store_explicit(wanted, is_uncached, memory_order_relaxed);
}

void sn_pull_ask(struct sn_link *link, const struct sn_request *request, struct sn_cursor *cursor,
                 enum sn_order_kind kind)
{
    struct sn_pull *pull = &link->lane->pull;
    const uint32_t number = sn_pull_state(atomic_load(&pull->state), SN_PULL_PHASE_MASK) + 1;

    /* A dead reader may have left its order open. The source must not take this one for it. */
    atomic_store_explicit(&pull->state, number, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    pull->order = (struct sn_pull_order){
        .address = request->address + cursor->done,
        .rkey = request->rkey,
        .length = request->length - cursor->done,
        .reader_node = request->source_node,
        .target = request->target,
        .kind = kind,
        .has_fin = request->fin != NULL,
    };
    if (request->fin)
        pull->order.fin = *request->fin;
    if (request->fin || kind == SN_ORDER_HALF)
        sn_pull_open_sink(link, request, cursor, &pull->sink);
    if (kind == SN_ORDER_STAGE) {
        atomic_store_explicit(&pull->taken, 0, memory_order_relaxed);
        choose_stores(link, request, 0);
    }
    atomic_store_explicit(&pull->finished_half, SN_HALF_NONE, memory_order_relaxed);
    link->reader = cursor;
    cursor->is_shared = kind == SN_ORDER_HALF;
    cursor->start = cursor->done;
    cursor->asked = number | SN_PULL_ASKED;
    cursor->since = 0;
    atomic_store_explicit(&pull->state, cursor->asked, memory_order_release);
    sn_link_call(link);
    link->peer->port->worked = true;
}

bool sn_pull_withdraw(struct sn_link *link, struct sn_cursor *cursor)
{
    uint32_t asked = cursor->asked;

    if (!atomic_compare_exchange_strong(&link->lane->pull.state, &asked,
                                        sn_pull_state(asked, SN_PULL_IDLE)))
        return false;
    cursor->asked = 0;
    return true;
}

void sn_pull_recall(struct sn_link *link, struct sn_cursor *cursor)
{
    if (!sn_pull_withdraw(link, cursor))
        sn_permit_revoke(&link->lane->pull.sink);
    cursor->asked = 0;
}

bool sn_pull_take_staged(struct sn_link *link, const struct sn_request *request,
                         struct sn_cursor *cursor)
{
    struct sn_pull *pull = &link->lane->pull;
    const uint64_t pushed = atomic_load_explicit(&pull->pushed, memory_order_acquire);
    const uint32_t length = request->length - cursor->start;
    uint32_t taken = cursor->done - cursor->start;

    if (pushed >> 32 != cursor->asked || (uint32_t)pushed == taken)
        return true;

    const uint32_t size = pull->staging_size;
    const uint8_t *staging = sn_link_staging(link, pull->staging_offset, size);
    if ((uint32_t)pushed > length || size == 0 || !staging)
        return false;
    choose_stores(link, request, (uint32_t)pushed - taken);
    while (taken < (uint32_t)pushed) {
        const uint32_t part =
            tw_min(tw_min((uint32_t)pushed - taken, size - taken % size), sn_pull_chunk(length));

        if (tw_likely(!cursor->sink.is_disowned))
            sn_spans_scatter(request->local, cursor->done, staging + taken % size, part);
        cursor->done += part;
        taken += part;
        atomic_store_explicit(&pull->taken, taken, memory_order_release);
    }
    if (taken < length)
        sn_inbox_wake(link->header);
    cursor->since = 0;
    link->peer->port->worked = true;
    return true;
}

void sn_pull_end(struct sn_link *link, struct sn_cursor *cursor)
{
    if (cursor->asked) {
        struct sn_pull *pull = &link->lane->pull;
        const uint32_t idle = sn_pull_state(cursor->asked, SN_PULL_IDLE);

        if (sn_pull_phase(pull) < SN_PULL_SERVED)
            sn_pull_recall(link, cursor);
        if (sn_pull_phase(pull) >= SN_PULL_SERVED)
            atomic_store_explicit(&pull->state, idle, memory_order_release);
    }
    if (cursor->sink.is_open)
        sn_memory_close_sink(link->peer->port->memory, &cursor->sink);
    cursor->asked = 0;
    link->reader = NULL;
}
