/* SPDX-License-Identifier: BSD-3-Clause */
/* The reader's side of an RDMA read. */

#include "softnic/pull.h"

#include "softnic/dma.h"
#include "softnic/fin.h"
#include "softnic/mapping.h"

#include <infiniband/verbs.h>

#define MOST_UNASKED 64

static enum sn_pull_phase phase_of(const struct sn_pull *pull)
{
    return atomic_load_explicit(&pull->state, memory_order_acquire) & SN_PULL_PHASE_MASK;
}

static void ask(struct sn_link *link, const struct sn_request *request, struct sn_cursor *cursor)
{
    if (request->fin && !cursor->sink.is_open)
        cursor->sink = (struct sn_sink){.address = (uintptr_t)request->local.items[0].iov_base,
                                        .length = request->length};
    if (!sn_link_claim(link) || phase_of(&link->lane->pull) == SN_PULL_WRITING) {
        if (request->fin)
            sn_memory_open_sink(link->peer->port->memory, &cursor->sink, NULL, 0);
        return;
    }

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
    };
    if (request->fin) {
        pull->order.has_fin = true;
        pull->order.fin = *request->fin;
        sn_memory_open_sink(link->peer->port->memory, &cursor->sink, &pull->sink, cursor->done);
    }
    cursor->start = cursor->done;
    cursor->asked = number | SN_PULL_ASKED;
    cursor->since = 0;
    atomic_store_explicit(&pull->taken, 0, memory_order_relaxed);
    atomic_store_explicit(&pull->state, cursor->asked, memory_order_release);
    sn_link_call(link);
    link->peer->port->worked = true;
}

static bool withdraw(struct sn_link *link, struct sn_cursor *cursor)
{
    uint32_t asked = cursor->asked;

    if (!atomic_compare_exchange_strong(&link->lane->pull.state, &asked,
                                        sn_pull_state(asked, SN_PULL_IDLE)))
        return false;
    cursor->asked = 0;
    return true;
}

/* Copies out what the source has pushed. False if the source's figures make no sense. */
static bool take_staged(struct sn_link *link, const struct sn_request *request,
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

static enum sn_status read_directly(struct sn_link *link, const struct sn_request *request,
                                    const struct sn_cursor *cursor)
{
    const struct sn_target *target = &link->header->targets[request->target];
    const struct sn_remote range = {request->address, request->length, request->rkey, target->pd};
    enum sn_status status = SN_OK;

    if (request->fin && !sn_fin_reserve(link->peer->port))
        return SN_AGAIN;
    if (request->length > 0 && !cursor->sink.is_disowned &&
        (status = sn_dma_check(link->peer, &range, IBV_ACCESS_REMOTE_READ)) == SN_OK)
        status = sn_dma_read(link->peer, request->address, request->local, cursor->done);
    if (status == SN_OK && request->fin)
        sn_fin_send(link->peer, request->fin, request->source_node);
    return status;
}

/* Where ranks outnumber cores no source answers in time, so each silence doubles the pause. */
static void note_answer(struct sn_port *port, bool has_answered)
{
    port->unasked_pulls = has_answered ? 0 : port->next_unasked;
    port->next_unasked = has_answered ? 0 : tw_min(tw_max(2 * port->next_unasked, 1), MOST_UNASKED);
}

static enum sn_status follow(struct sn_link *link, const struct sn_request *request,
                             struct sn_cursor *cursor)
{
    struct sn_port *port = link->peer->port;
    /* Read before the count, which it makes final. */
    const enum sn_pull_phase phase = phase_of(&link->lane->pull);
    const uint32_t before = cursor->done;

    if (!take_staged(link, request, cursor))
        return SN_REMOTE_OPERATION;
    if (phase == SN_PULL_SERVED) {
        note_answer(port, true);
        return SN_OK;
    }
    if (phase == SN_PULL_REFUSED)
        return SN_REMOTE_ACCESS;
    if (phase == SN_PULL_ASKED && cursor->done == before && sn_dma_is_direct(link->peer) &&
        sn_pull_is_overdue(port, &cursor->since,
                           sn_pull_patience(request->length - cursor->done)) &&
        withdraw(link, cursor)) {
        note_answer(port, cursor->done > 0);
        port->worked = true; /* if the kernel refuses, the next step asks again */
        return read_directly(link, request, cursor);
    }
    return SN_AGAIN;
}

enum sn_status sn_pull_advance(struct sn_link *link, const struct sn_request *request,
                               struct sn_cursor *cursor)
{
    struct sn_port *port = link->peer->port;

    if (cursor->asked)
        return follow(link, request, cursor);

    if (!(link->header->targets[request->target].access & IBV_ACCESS_REMOTE_READ))
        return SN_REMOTE_ACCESS;
    if (!request->fin && sn_mapping_execute(link->peer, request, NULL))
        return SN_OK;
    /* An empty read says that the lane is as good as empty. */
    if (request->length == 0 && !request->fin && sn_link_has_backlog(link))
        return SN_AGAIN;
    if (request->length == 0 || cursor->sink.is_disowned ||
        (sn_dma_is_direct(link->peer) && link->peer->reach == SN_REACH_OWN))
        return read_directly(link, request, cursor);
    if (link->reader && link->reader != cursor)
        return SN_AGAIN;
    if (!link->reader && port->unasked_pulls > 0 && sn_dma_is_direct(link->peer)) {
        const enum sn_status status = read_directly(link, request, cursor);

        port->unasked_pulls--;
        if (status != SN_AGAIN)
            return status;
    }
    link->reader = cursor;
    ask(link, request, cursor);
    return SN_AGAIN;
}

void sn_pull_end(struct sn_link *link, struct sn_cursor *cursor)
{
    if (cursor->asked) {
        struct sn_pull *pull = &link->lane->pull;

        if (phase_of(pull) < SN_PULL_SERVED && !withdraw(link, cursor))
            sn_permit_revoke(&pull->sink); /* the source may be about to write */
        if (phase_of(pull) >= SN_PULL_SERVED)
            atomic_store_explicit(&pull->state, sn_pull_state(cursor->asked, SN_PULL_IDLE),
                                  memory_order_release);
    }
    if (cursor->sink.is_open)
        sn_memory_close_sink(link->peer->port->memory, &cursor->sink);
    cursor->asked = 0;
    link->reader = NULL;
}
