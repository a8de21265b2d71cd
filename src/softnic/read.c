/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Takes an RDMA read through one of the ways to copy, and to another when its source falls silent.
 */

#include "softnic/read.h"

#include "softnic/dma.h"
#include "softnic/fin.h"
#include "softnic/lane.h"
#include "softnic/mapping.h"
#include "softnic/offer.h"
#include "softnic/pull.h"

#include <infiniband/verbs.h>

/* Long enough to make up for its system call. */
#define LONE_PIECE 262144

static enum sn_status check_source(struct sn_link *link, const struct sn_request *request)
{
    const struct sn_target *target = sn_header_target(link->header, request->target);
    const struct sn_remote range = {request->address, request->length, request->rkey, target->pd};

    return sn_dma_check(link->peer, &range, IBV_ACCESS_REMOTE_READ);
}

/* Fills LOCAL, which is the start of the request's buffer or all of it, from OFFSET on. */
static enum sn_status copy_across(struct sn_link *link, const struct sn_request *request,
                                  struct sn_spans local, uint32_t offset)
{
    const enum sn_status status = check_source(link, request);

    return status == SN_OK ? sn_dma_read(link->peer, request->address, local, offset) : status;
}

/*
 * Whether this is a short read from a source with many peers. Each shared page that it touches is
 * then out of the caches, and the source may have to wait for a core before it can answer.
 */
static bool is_one_of_many(const struct sn_link *link, const struct sn_request *request)
{
    return request->length <= LONE_PIECE &&
           atomic_load_explicit(&link->header->wants_bells, memory_order_relaxed);
}

/* Reads the rest without the source's help, and sends the FIN. */
static enum sn_status read_directly(struct sn_link *link, const struct sn_request *request,
                                    const struct sn_cursor *cursor)
{
    enum sn_status status = SN_OK;

    if (request->fin && !sn_fin_reserve(link->peer->port))
        return SN_AGAIN;
    if (cursor->done < request->length && !cursor->sink.is_disowned)
        status = copy_across(link, request, request->local, cursor->done);
    if (status == SN_OK && request->fin)
        sn_fin_send(link->peer, request->fin, request->source_node);
    return status;
}

/*
 * Reads from a source that has not answered, piece by piece. A call stands in its lane meanwhile.
 * Once the source answers that, it is polling again, and stages what is left.
 */
static enum sn_status read_alone(struct sn_link *link, const struct sn_request *request,
                                 struct sn_cursor *cursor)
{
    if (request->local.count != 1 || cursor->sink.is_disowned || is_one_of_many(link, request))
        return read_directly(link, request, cursor);

    enum sn_status status = check_source(link, request);

    sn_link_call(link);
    while (status == SN_OK && cursor->done < request->length) {
        const struct iovec so_far = {request->local.items[0].iov_base,
                                     tw_min(cursor->done + LONE_PIECE, request->length)};

        status =
            sn_dma_read(link->peer, request->address, (struct sn_spans){&so_far, 1}, cursor->done);
        if (status != SN_OK)
            break;
        cursor->done = so_far.iov_len;
        if (sn_lane_is_called(link->lane))
            continue;
        sn_backoff_note(&link->peer->port->read_backoff, true);
        if (request->length - cursor->done >= LONE_PIECE / 4) {
            sn_pull_ask(link, request, cursor, SN_ORDER_STAGE);
            return SN_AGAIN;
        }
    }
    return status == SN_OK ? read_directly(link, request, cursor) : status;
}

/* The reader has its own half. It reads the other too, unless the source is writing that. */
static enum sn_status follow_shared(struct sn_link *link, const struct sn_request *request,
                                    struct sn_cursor *cursor)
{
    struct sn_port *port = link->peer->port;
    struct sn_pull *pull = &link->lane->pull;
    uint32_t finished = atomic_load(&pull->finished_half);

    if (finished == SN_HALF_READER && sn_pull_phase(pull) == SN_PULL_WRITING &&
        !sn_pull_is_overdue(port, &cursor->since,
                            sn_pull_longest_copy(request->length - cursor->done)))
        return SN_AGAIN;

    /* Once this is taken back the source sends no FIN, so its buffer stays as it is. */
    const bool has_helped =
        finished != SN_HALF_READER ||
        !atomic_compare_exchange_strong(&pull->finished_half, &finished, SN_HALF_NONE);

    if (has_helped || !cursor->cost) /* a trial must not keep the next ones from taking place */
        sn_backoff_note(&port->read_backoff, has_helped);
    if (has_helped)
        return SN_OK;
    sn_pull_recall(link, cursor);
    port->worked = true;
    return read_directly(link, request, cursor);
}

static enum sn_status share(struct sn_link *link, const struct sn_request *request,
                            struct sn_cursor *cursor)
{
    const struct iovec own_half = {request->local.items[0].iov_base, request->length / 2};

    cursor->done = own_half.iov_len;
    sn_pull_ask(link, request, cursor, SN_ORDER_HALF);

    const enum sn_status status = copy_across(link, request, (struct sn_spans){&own_half, 1}, 0);

    if (status != SN_OK) {
        sn_pull_recall(link, cursor);
        cursor->done = 0;
        return status;
    }
    if (atomic_compare_exchange_strong(&link->lane->pull.finished_half, &(uint32_t){SN_HALF_NONE},
                                       SN_HALF_READER))
        return follow_shared(link, request, cursor);
    cursor->done = request->length;
    cursor->asked = 0;
    sn_backoff_note(&link->peer->port->read_backoff, true);
    return read_directly(link, request, cursor);
}

/* False if the source has finished meanwhile, or has begun to write the rest. */
static bool give_up_staging(struct sn_link *link, struct sn_cursor *cursor, bool has_been_of_use)
{
    struct sn_port *port = link->peer->port;

    if (!sn_pull_withdraw(link, cursor))
        return false;
    cursor->cost = NULL;
    sn_backoff_note(&port->read_backoff, has_been_of_use);
    port->worked = true; /* if the kernel refuses, the next step asks again */
    return true;
}

static enum sn_status follow_staged(struct sn_link *link, const struct sn_request *request,
                                    struct sn_cursor *cursor)
{
    struct sn_port *port = link->peer->port;
    /* The phase is read first: once it is SERVED, the count of staged bytes is final. */
    const enum sn_pull_phase phase = sn_pull_phase(&link->lane->pull);
    const uint32_t before = cursor->done;

    if (!sn_pull_take_staged(link, request, cursor))
        return SN_REMOTE_OPERATION;
    if (phase == SN_PULL_SERVED) {
        if (cursor->done < request->length)
            cursor->cost = NULL; /* the reader was away, and the source wrote the rest */
        /* An answer may have had to wait for a core, and then it was of no use. */
        sn_backoff_note(&port->read_backoff,
                        !is_one_of_many(link, request) ||
                            tw_now() - cursor->began < sn_pull_longest_copy(request->length));
        return SN_OK;
    }
    if (phase == SN_PULL_REFUSED)
        return SN_REMOTE_ACCESS;
    if (phase != SN_PULL_ASKED || !sn_dma_is_direct(link->peer))
        return SN_AGAIN;
    /* Other readers hold the source's staging areas, and the spare one takes too many turns. */
    if (cursor->done > before && link->lane->pull.staging_size < SN_STAGING_SIZE &&
        give_up_staging(link, cursor, false))
        return read_directly(link, request, cursor);
    if (cursor->done == before &&
        sn_pull_is_overdue(port, &cursor->since,
                           sn_pull_patience(request->length - cursor->done)) &&
        give_up_staging(link, cursor, cursor->done > 0))
        return read_alone(link, request, cursor);
    return SN_AGAIN;
}

/* SN_AGAIN with no order made means that the read is to be staged. */
static enum sn_status read_as_chosen(struct sn_link *link, const struct sn_request *request,
                                     struct sn_cursor *cursor)
{
    struct sn_port *port = link->peer->port;
    const struct sn_choice choice = sn_choose(&port->read_chooser, request->length);

    if (choice.way != SN_COPY_DIRECT && !sn_pull_is_free(link))
        return read_directly(link, request, cursor);
    if (choice.way != SN_COPY_DIRECT && !port->read_chooser.forced &&
        sn_backoff_skips(&port->read_backoff))
        return read_alone(link, request, cursor);
    if (choice.way == SN_COPY_SHARED && (request->local.count != 1 || request->length < 2))
        return read_directly(link, request, cursor);
    if (choice.way != SN_COPY_STAGED && link->lane) /* or staging is next tried with stale stores */
        sn_stores_choose(link, request->length, request->length);
    cursor->cost = choice.cost;
    if (choice.cost || is_one_of_many(link, request))
        cursor->began = tw_now();
    return choice.way == SN_COPY_DIRECT   ? read_directly(link, request, cursor)
           : choice.way == SN_COPY_SHARED ? share(link, request, cursor)
                                          : SN_AGAIN;
}

static enum sn_status start(struct sn_link *link, const struct sn_request *request,
                            struct sn_cursor *cursor)
{
    if (!(sn_header_target(link->header, request->target)->access & IBV_ACCESS_REMOTE_READ))
        return SN_REMOTE_ACCESS;
    if (!request->fin && sn_mapping_execute(link->peer, request, NULL))
        return SN_OK;
    /* Senders use an empty read to learn that the lane has room for a new window. */
    if (request->length == 0 && !request->fin && !sn_link_has_sure_room(link))
        return SN_AGAIN;
    if (request->length == 0 || cursor->sink.is_disowned ||
        (sn_dma_is_direct(link->peer) && link->peer->reach == SN_REACH_OWN))
        return read_directly(link, request, cursor);
    if (link->reader && link->reader != cursor)
        return SN_AGAIN;
    if (!link->reader && sn_dma_is_direct(link->peer)) {
        const enum sn_status status = read_as_chosen(link, request, cursor);

        if (status != SN_AGAIN || cursor->asked)
            return status;
    }
    /* Staging is also the way when the kernel refuses the others. */
    link->reader = cursor;
    if (cursor->done == request->length)
        return read_directly(link, request, cursor); /* only the FIN is left */
    if (sn_pull_is_free(link))
        sn_pull_ask(link, request, cursor, SN_ORDER_STAGE);
    else if (request->fin)
        sn_pull_open_sink(link, request, cursor, NULL);
    return SN_AGAIN;
}

static enum sn_status follow_offer(struct sn_link *link, const struct sn_request *request,
                                   struct sn_cursor *cursor)
{
    const enum sn_status status = sn_offer_advance(link, request, cursor);

    return status == SN_AGAIN && !cursor->is_offering ? read_directly(link, request, cursor)
                                                      : status;
}

enum sn_status sn_read_advance(struct sn_link *link, const struct sn_request *request,
                               struct sn_cursor *cursor)
{
    const enum sn_status status = cursor->is_offering ? follow_offer(link, request, cursor)
                                  : !cursor->asked    ? start(link, request, cursor)
                                  : cursor->is_shared ? follow_shared(link, request, cursor)
                                                      : follow_staged(link, request, cursor);

    if (status == SN_OK && cursor->cost)
        sn_choice_record(cursor->cost, request->length, cursor->began, tw_now());
    return status;
}
