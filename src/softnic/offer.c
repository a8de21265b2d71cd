/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes offers, follows them, and withdraws those that their target leaves. */

#include "softnic/offer.h"

#include "softnic/dma.h"
#include "softnic/lane.h"
#include "softnic/pull.h"

#define MOST_UNCALLED_BYTES 4096

/* A system call takes about as long as copying this much. */
#define BYTES_LIKE_A_CALL 8192

/* What has become of the oldest offer. */
enum outcome {
    OUTCOME_NONE,
    OUTCOME_FINISHED,
    OUTCOME_REFUSED,
    OUTCOME_WITHDRAWN,
};

static bool is_read(const struct sn_request *request)
{
    return (request->kind & SN_OP_MASK) == SN_OP_READ;
}

/* A new link, or one that has given offers up, must see that the target has done with the ring. */
static bool settle(struct sn_link *link)
{
    struct sn_offer_queue *queue = &link->offers;
    struct sn_lane *lane = link->lane;

    queue->head = queue->end = tw_max(atomic_load(&lane->offered), atomic_load(&lane->offers.end));
    queue->is_settled =
        atomic_load(&lane->offers.taken) == queue->end && !atomic_load(&lane->offers.is_accepting);
    return queue->is_settled;
}

/* An empty queue starts again at the ring's start, so light traffic keeps to a few cache lines. */
static bool open_queue(struct sn_link *link, const struct sn_cursor *cursor)
{
    struct sn_offer_queue *queue = &link->offers;

    if (queue->head != queue->end)
        return queue->user == cursor && queue->is_settled && !queue->is_withdrawn;
    if (link->peer->reach == SN_REACH_OWN || sn_backoff_skips(&queue->backoff) ||
        !sn_link_claim(link) || (!queue->is_settled && !settle(link)))
        return false;
    queue->user = cursor;
    queue->origin = queue->end;
    queue->count = 0;
    queue->is_withdrawn = false;
    return true;
}

static bool has_room(const struct sn_offer_queue *queue, uint32_t length)
{
    return queue->end + sn_offer_size(length) - queue->head <= SN_OFFER_RING;
}

static uint32_t piece_from(const struct sn_request *request, uint32_t offset)
{
    return tw_min(request->length - offset, SN_OFFER_SIZE);
}

static uint8_t *data_at(const struct sn_link *link, uint64_t position, uint32_t length)
{
    return sn_offer_data(sn_offer_at(link->lane, position - link->offers.origin), length);
}

static void offer_piece(struct sn_link *link, const struct sn_request *request, uint32_t offset)
{
    struct sn_offer_queue *queue = &link->offers;
    const uint32_t length = piece_from(request, offset);
    const bool is_uncached = sn_stores_choose(link, length, length);
    struct sn_offer *offer = sn_offer_at(link->lane, queue->end - queue->origin);

    *offer = (struct sn_offer){.address = request->address + offset,
                               .rkey = request->rkey,
                               .bytes_left = request->length - offset,
                               .target = request->target,
                               .is_read = is_read(request),
                               .wants_uncached = is_uncached};
    if (!is_read(request))
        sn_spans_gather_to_peer(request->local, offset, sn_offer_data(offer, length), length,
                                is_uncached);
    queue->end += sn_offer_size(length);
    queue->count++;
}

static void call(struct sn_link *link)
{
    struct sn_offer_queue *queue = &link->offers;

    queue->called = queue->end;
    atomic_store_explicit(&link->lane->offers_origin, queue->origin, memory_order_relaxed);
    atomic_store_explicit(&link->lane->offered, queue->end, memory_order_release);
    sn_link_call(link);
}

/*
 * A call writes the cache line that the target polls, and so waits for that to cross. So in a run
 * of short offers few have one. The target finds the others when it next reads the clock.
 */
static void announce(struct sn_link *link)
{
    struct sn_offer_queue *queue = &link->offers;

    if (queue->called <= queue->head || queue->end - queue->called >= MOST_UNCALLED_BYTES ||
        link->lane_index >= SN_MOST_POLLED_LANES) {
        call(link);
        return;
    }
    atomic_store_explicit(&link->lane->offers.end, queue->end, memory_order_release);
    sn_link_notify(link);
}

/* In a run, takes the cache lines that the offer after the next will fill if it is like this. */
static void prefetch(const struct sn_link *link, const struct sn_request *request)
{
    const struct sn_offer_queue *queue = &link->offers;
    const size_t size = sn_offer_size(request->length);
    const uint8_t *later =
        (const uint8_t *)sn_offer_at(link->lane, queue->end - queue->origin + 2 * size);

    if (queue->end - queue->head > size && size < SN_SHORTEST_UNCACHED)
        for (size_t at = 0; at < (is_read(request) ? 1 : size); at += TW_CACHE_LINE)
            tw_prefetch_exclusive(later + at);
}

bool sn_offer_early(struct sn_link *link, const struct sn_request *request,
                    const struct sn_cursor *cursor)
{
    const struct sn_header *header = link->header;

    /* Allocated memory is mapped, which is quicker still. */
    if (request->length == 0 || request->length > SN_LONGEST_EARLY_OFFER ||
        (atomic_load(&header->has_exports) && sn_exports_find(&header->exports, request->rkey)) ||
        !has_room(&link->offers, request->length) || !open_queue(link, cursor))
        return false;
    offer_piece(link, request, 0);
    announce(link);
    prefetch(link, request);
    return true;
}

void sn_offer_begin(struct sn_link *link, struct sn_cursor *cursor)
{
    cursor->is_offering = open_queue(link, cursor);
    cursor->offered = 0;
    cursor->since = 0;
}

void sn_offer_adopt(struct sn_link *link, struct sn_request *request, struct sn_cursor *cursor,
                    struct iovec *span)
{
    if (!is_read(request)) {
        *span = (struct iovec){data_at(link, link->offers.head, request->length), request->length};
        request->local = (struct sn_spans){span, 1};
    }
    if (cursor->offers_end)
        return;
    cursor->offers_end = link->offers.head + sn_offer_size(request->length);
    cursor->is_offering = true;
    cursor->offered = request->length;
    cursor->since = 0;
}

/* Ranks often write to each other at the same moment, and then none of them is polling. */
static void accept_offers(struct sn_port *port)
{
    struct sn_header *header = port->inbox.header;
    const uint32_t used = sn_inbox_lanes_used(&port->inbox);
    const bool has_bells = atomic_load_explicit(&header->wants_bells, memory_order_relaxed);

    for (uint32_t i = 0; i < used; i++)
        if ((!has_bells || atomic_load_explicit(&header->bells[i], memory_order_relaxed)) &&
            sn_lane_is_called(&header->lanes[i]))
            sn_offers_accept(port, &header->lanes[i]);
}

/* The target's line is read only if what it last said does not tell. */
static enum outcome look(struct sn_link *link)
{
    struct sn_offer_queue *queue = &link->offers;

    if (queue->is_withdrawn)
        return OUTCOME_WITHDRAWN;
    if (queue->finished <= queue->head)
        queue->finished = atomic_load_explicit(&link->lane->offers.finished, memory_order_acquire);
    if ((queue->finished & ~SN_OFFER_REFUSED) > queue->head)
        return OUTCOME_FINISHED;
    return sn_offers_are_refused(queue->finished, queue->origin) ? OUTCOME_REFUSED : OUTCOME_NONE;
}

/* Each offer that is withdrawn costs system calls, so a long queue is worth a longer wait. */
static uint64_t patience_for(const struct sn_offer_queue *queue)
{
    return sn_pull_patience(queue->end - queue->head +
                            tw_min(queue->count, UINT8_MAX) * BYTES_LIKE_A_CALL);
}

/* False if the target has taken the oldest offer. */
static bool withdraw(struct sn_link *link)
{
    struct sn_offer_queue *queue = &link->offers;
    uint64_t oldest = queue->head;

    if (atomic_load(&link->lane->offers.taken) != oldest ||
        !atomic_compare_exchange_strong(&link->lane->offers.taken, &oldest, queue->end))
        return false;
    queue->is_withdrawn = true;
    sn_backoff_note(&queue->backoff, false);
    return true;
}

/*
 * A target that has taken a write and then lost its core must be waited for, or the data could land
 * out of order. Within the call that happens only if more pieces are to come.
 */
static enum outcome await_write(struct sn_link *link, struct sn_cursor *cursor, uint32_t length,
                                bool is_last)
{
    const uint64_t patience = patience_for(&link->offers);
    enum outcome outcome;

    cursor->since = cursor->since ?: tw_now();
    while ((outcome = look(link)) == OUTCOME_NONE) {
        const uint64_t waited = tw_now() - cursor->since;

        if (waited >= patience && withdraw(link))
            return OUTCOME_WITHDRAWN;
        if (waited >= (is_last ? patience : sn_pull_longest_copy(length)))
            return look(link);
        accept_offers(link->peer->port);
    }
    return outcome;
}

/* A read can be done again. Its room in the ring then stays the target's. */
static enum outcome follow_read(struct sn_link *link, struct sn_cursor *cursor, uint32_t length)
{
    struct sn_port *port = link->peer->port;

    if (!sn_pull_is_overdue(port, &cursor->since, patience_for(&link->offers)))
        return OUTCOME_NONE;
    if (withdraw(link))
        return OUTCOME_WITHDRAWN;
    if (link->offers.is_settled &&
        !sn_pull_is_overdue(port, &cursor->since, sn_pull_longest_copy(length)))
        return OUTCOME_NONE;
    link->offers.is_settled = false;
    return OUTCOME_WITHDRAWN;
}

/* Where the kernel refuses to copy across, there is nothing to do but wait for the target. */
static enum outcome follow(struct sn_link *link, const struct sn_request *request,
                           struct sn_cursor *cursor, uint32_t length)
{
    const enum outcome outcome = look(link);

    if (outcome != OUTCOME_NONE || !sn_dma_is_direct(link->peer))
        return outcome;
    return is_read(request)
               ? follow_read(link, cursor, length)
               : await_write(link, cursor, length, cursor->done + length == request->length);
}

/* The data of a later read crosses meanwhile, if it is like this one and has been finished. */
static void copy_out(const struct sn_link *link, const struct sn_request *request)
{
    const struct sn_offer_queue *queue = &link->offers;
    const size_t size = sn_offer_size(request->length);

    if (queue->head + 3 * size <= queue->finished && size < SN_SHORTEST_UNCACHED)
        for (size_t at = 0; at < size; at += TW_CACHE_LINE)
            __builtin_prefetch(data_at(link, queue->head + 2 * size, 0) + at);
    sn_spans_scatter(request->local, 0, data_at(link, queue->head, request->length),
                     request->length);
}

enum sn_status sn_offer_advance(struct sn_link *link, const struct sn_request *request,
                                struct sn_cursor *cursor)
{
    struct sn_offer_queue *queue = &link->offers;

    if (queue->called < queue->end && queue->head < queue->end)
        call(link);
    /* A peer that waits for its own offers takes all of these, so this port might never wait. */
    accept_offers(link->peer->port);
    while (cursor->done < request->length) {
        while (cursor->offered < request->length &&
               has_room(queue, piece_from(request, cursor->offered))) {
            offer_piece(link, request, cursor->offered);
            call(link);
            cursor->offered += piece_from(request, cursor->offered);
            cursor->offers_end = queue->end;
        }

        const uint32_t length = piece_from(request, cursor->done);
        const enum outcome outcome = follow(link, request, cursor, length);

        if (outcome == OUTCOME_WITHDRAWN) {
            cursor->is_offering = false;
            link->peer->port->worked = true;
        }
        if (outcome != OUTCOME_FINISHED)
            return outcome == OUTCOME_REFUSED ? SN_REMOTE_ACCESS : SN_AGAIN;
        if (is_read(request))
            copy_out(link, request);
        queue->head += sn_offer_size(length);
        cursor->done += length;
        cursor->since = 0;
    }
    cursor->is_offering = false;
    sn_backoff_note(&queue->backoff, true);
    return SN_OK;
}

void sn_offer_end(struct sn_link *link, struct sn_cursor *cursor)
{
    if (cursor->is_offering)
        sn_offers_drop(link, cursor);
    else
        link->offers.head = cursor->offers_end;
    cursor->is_offering = false;
    cursor->offers_end = 0;
}

void sn_offers_drop(struct sn_link *link, const struct sn_cursor *cursor)
{
    struct sn_offer_queue *queue = &link->offers;

    if (queue->head == queue->end || queue->user != cursor)
        return;
    atomic_store(&link->lane->offers.taken, queue->end);
    queue->head = queue->end;
    queue->is_settled = false;
}
