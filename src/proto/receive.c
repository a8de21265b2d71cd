/* SPDX-License-Identifier: BSD-3-Clause */
/* A user's posted receive, from the post to its completion. */

#include "proto/receive.h"

#include "base/memcheck.h"
#include "proto/request.h"

static struct tw_user_receive **receive_in(uct_tag_context_t *context)
{
    return (struct tw_user_receive **)context->priv;
}

/*
 * The caller has made sure of a free item in the pool and of room in the matcher. With no MR, the
 * NIC writes to the bounce buffer.
 */
TW_INLINE ucs_status_t post(struct tw_transport *transport, uct_tag_t tag, uct_tag_t mask,
                            void *buffer, size_t length, const struct tw_mr *mr,
                            uct_tag_context_t *context)
{
    struct tw_user_receive *receive = tw_pool_take(&transport->receives);

    *receive_in(context) = receive;
    receive->context = context;
    receive->length = length;
    receive->base.match.node.tag = tag & mask;
    receive->base.match.node.mask = mask;
    receive->base.buffer = mr ? buffer : receive->bounce;
    receive->base.length = mr ? length : sizeof(receive->bounce);
    receive->base.lkey = mr ? mr->lkey : receive->item.lkey;
    tw_posted_add(&transport->posted, &receive->base);
    return UCS_OK;
}

TW_NOINLINE TW_FLATTEN static ucs_status_t check_and_post(struct tw_transport *transport,
                                                          uct_tag_t tag, uct_tag_t mask,
                                                          const uct_iov_t *iov, size_t count,
                                                          uct_tag_context_t *context)
{
    const size_t length = count ? tw_iov_length(iov) : 0;
    const bool bounces = length <= TW_SOFTWARE_RNDV_MAX;
    struct ibv_sge sges[TW_MAX_IOV];

    if ((count > 1 || !bounces) && tw_data_add_iov(&(struct tw_data){0}, sges, iov, count, 1,
                                                   transport->port->max_rma) != UCS_OK)
        return UCS_ERR_INVALID_PARAM;
    if (transport->posted.matcher.count == TW_MAX_POSTED)
        return UCS_ERR_EXCEEDS_LIMIT;
    if (!tw_pool_reserve(&transport->receives) || !tw_posted_reserve(&transport->posted))
        return UCS_ERR_NO_RESOURCE;
    return bounces ? post(transport, tag, mask, NULL, length, NULL, context)
                   : post(transport, tag, mask, iov->buffer, length, iov->memh, context);
}

/* The fast path takes a receive that fits its bounce buffer, or is one piece with a key. */
TW_FLATTEN ucs_status_t tw_receive_post(struct tw_transport *transport, uct_tag_t tag,
                                        uct_tag_t mask, const uct_iov_t *iov, size_t count,
                                        uct_tag_context_t *context)
{
    /* The matcher's room never grows past TW_MAX_POSTED, so having room covers that limit too. */
    if (tw_likely(count == 1 && transport->receives.free &&
                  tw_posted_has_room(&transport->posted))) {
        if (tw_iov_length(iov) <= TW_SOFTWARE_RNDV_MAX)
            return post(transport, tag, mask, NULL, tw_iov_length(iov), NULL, context);
        if (tw_likely(iov->count == 1 && iov->memh && iov->length <= transport->port->max_rma))
            return post(transport, tag, mask, iov->buffer, iov->length, iov->memh, context);
    }
    return check_and_post(transport, tag, mask, iov, count, context);
}

/* After a forced cancel the buffer must not be written, even for a message that has matched it. */
static void disown(struct tw_transport *transport, struct tw_user_receive *receive)
{
    struct tw_device *device = transport->device;

    tw_fetch_disown(transport, receive);
    if (receive->base.buffer == receive->bounce)
        return;
    receive->base.length = 0; /* so the port copies nothing there from a spare buffer */
    if (device->ops->disown && transport->port->taglist)
        device->ops->disown(device, receive->base.buffer, receive->length);
}

ucs_status_t tw_receive_cancel(struct tw_transport *transport, uct_tag_context_t *context,
                               bool force)
{
    struct tw_user_receive *receive = *receive_in(context);

    if (!receive || receive->context != context)
        return UCS_ERR_NO_ELEM;
    if (force)
        receive->context = NULL;
    else if (transport->unannounced == receive)
        transport->unannounced = NULL; /* UCP takes it out of its queue by itself */
    /* The caller still uses the receive after this call, so the callback waits for progress. */
    if (tw_posted_cancel(&transport->posted, &receive->base)) {
        ucs_list_add_tail(&transport->cancelled, &receive->base.match.link);
        tw_transport_defer(transport);
    } else if (force) {
        disown(transport, receive);
    }
    return UCS_OK;
}

/* The user may reuse the context inside its last callback, so the receive forgets it first. */
TW_INLINE uct_tag_context_t *detach(struct tw_user_receive *receive)
{
    uct_tag_context_t *context = receive->context;

    receive->context = NULL;
    return context;
}

/* Tells memcheck of the NIC's write. There was none if DATA lies elsewhere or did not fit. */
TW_COLD static void note_landed(const struct tw_user_receive *receive, const void *data,
                                size_t length)
{
    if ((!data || data == receive->bounce) && length <= receive->length)
        tw_memcheck_define(receive->base.buffer, length);
}

TW_INLINE void complete(struct tw_transport *transport, struct tw_user_receive *receive,
                        uct_tag_t tag, uint64_t immediate, size_t length, void *data,
                        ucs_status_t status)
{
    uct_tag_context_t *context = detach(receive);

    if (tw_unlikely(tw_memcheck_runs) && context && status == UCS_OK)
        note_landed(receive, data, length);
    if (tw_likely(context))
        context->completed_cb(context, tag, immediate, length, data, status);
    tw_pool_put(&transport->receives, &receive->item);
}

void tw_transport_removed(struct tw_transport *transport, struct tw_receive *receive)
{
    if (receive->is_posted)
        receive->slot = TW_NO_SLOT; /* it was not cancelled, and goes on waiting on the host */
    else
        complete(transport, tw_user_receive_of(receive), receive->match.node.tag, 0, 0, NULL,
                 UCS_ERR_CANCELED);
}

bool tw_transport_leave_list(struct tw_transport *transport)
{
    tw_receive_announce_latest(transport);
    return tw_posted_leave_list(&transport->posted);
}

unsigned tw_receives_report_cancelled(struct tw_transport *transport)
{
    unsigned count = 0;

    for (; !ucs_list_is_empty(&transport->cancelled); count++)
        tw_transport_removed(
            transport, ucs_list_extract_head(&transport->cancelled, struct tw_receive, match.link));
    return count;
}

void tw_receive_announce(struct tw_transport *transport, struct tw_user_receive *receive)
{
    if (tw_likely(receive->context))
        receive->context->tag_consumed_cb(receive->context);
    else
        tw_transport_fault(
            transport,
            "a message is lost: another transport has completed the receive that it matched");
}

void tw_receive_announce_latest(struct tw_transport *transport)
{
    struct tw_user_receive *receive = transport->unannounced;

    if (tw_unlikely(receive)) {
        transport->unannounced = NULL;
        tw_receive_announce(transport, receive);
    }
}

void tw_transport_matched(struct tw_transport *transport, struct tw_receive *base,
                          const struct ibv_tmh *header)
{
    struct tw_user_receive *receive = tw_user_receive_of(base);
    const bool is_cancelled = !base->is_posted;

    transport->counters.nic_matched++;
    tw_receive_announce_latest(transport);
    tw_posted_remove(&transport->posted, base);
    tw_receive_note_match(receive, header);
    /* Only its landing tells an eager message's length and its immediate value. */
    if (transport->callbacks.consumer_is_ucp && header->opcode == IBV_TMH_EAGER && !is_cancelled)
        transport->unannounced = receive;
    else
        tw_receive_announce(transport, receive);
}

TW_INLINE void *bounced_data(struct tw_user_receive *receive)
{
    return receive->base.buffer == receive->bounce ? receive->bounce : NULL;
}

TW_NOINLINE static void land_software_rndv(struct tw_transport *transport,
                                           struct tw_user_receive *receive, void *data,
                                           size_t length)
{
    uct_tag_context_t *context = detach(receive);
    void *header = data ? data : receive->base.buffer;

    /* It could not be handed back. While UCP cannot answer, it cannot complete the receive. */
    const bool holds_sends = transport->callbacks.consumer_is_ucp;

    if (holds_sends)
        tw_pending_hold_sends(transport, true);
    if (context) {
        tw_note_written(header, length);
        context->rndv_cb(context, receive->tag, header, length, UCS_OK,
                         data ? UCT_TAG_RECV_CB_INLINE_DATA : 0);
    }
    if (holds_sends)
        tw_pending_hold_sends(transport, false);
    tw_pool_put(&transport->receives, &receive->item);
}

/* A synchronous message comes here only if it could not be handed back. */
TW_COLD static void land_too_long(struct tw_transport *transport, struct tw_user_receive *receive,
                                  uint64_t immediate, size_t length)
{
    if (immediate && transport->callbacks.discard) {
        tw_acknowledge(transport, receive->tag, immediate);
    } else if (immediate && transport->callbacks.consumer_is_ucp) {
        /* UCP acknowledges it, then finds the truncation unread. */
        complete(transport, receive, receive->tag, immediate, length, receive->bounce, UCS_OK);
        return;
    }
    complete(transport, receive, receive->tag, immediate, length, NULL, UCS_ERR_MESSAGE_TRUNCATED);
}

void tw_receive_land_eager(struct tw_transport *transport, struct tw_user_receive *receive,
                           const struct tw_message *message, void *data, size_t length)
{
    const uint64_t immediate = tw_eager_immediate(receive->app_ctx, message);

    if (!data)
        data = bounced_data(receive);
    if (tw_unlikely(tw_is_software_rndv(message, immediate)))
        land_software_rndv(transport, receive, data, length);
    else if (tw_likely(length <= receive->length))
        complete(transport, receive, receive->tag, immediate, length, data, UCS_OK);
    else
        land_too_long(transport, receive, immediate, length);
}

TW_COLD static void land_slowly(struct tw_transport *transport, struct tw_receive *base,
                                const struct ibv_tmh *header, uint32_t length)
{
    tw_transport_matched(transport, base, header);
    tw_transport_landed(transport, base, &(struct tw_message){.length = length}, TW_LANDED);
}

void tw_transport_received(struct tw_transport *transport, struct tw_receive *base,
                           const struct ibv_tmh *header, uint32_t length)
{
    struct tw_user_receive *receive = tw_user_receive_of(base);

    if (tw_unlikely(length > receive->length || !receive->context)) {
        land_slowly(transport, base, header, length);
        return;
    }
    transport->counters.nic_matched++;
    tw_posted_remove(&transport->posted, base);
    receive->context->tag_consumed_cb(receive->context);
    complete(transport, receive, be64toh(header->tag), 0, length, bounced_data(receive), UCS_OK);
}

void tw_receive_land(struct tw_transport *transport, struct tw_user_receive *receive, size_t length,
                     ucs_status_t status)
{
    if (status == UCS_OK && length > receive->length)
        status = UCS_ERR_MESSAGE_TRUNCATED;
    complete(transport, receive, receive->tag, 0, length,
             status == UCS_OK ? bounced_data(receive) : NULL, status);
}

void tw_transport_landed(struct tw_transport *transport, struct tw_receive *base,
                         const struct tw_message *message, enum tw_landing landing)
{
    struct tw_user_receive *receive = tw_user_receive_of(base);

    const bool is_eager =
        receive->opcode == IBV_TMH_EAGER && (landing == TW_LANDED || landing == TW_LANDED_TOO_LONG);

    if (transport->unannounced == receive) {
        transport->unannounced = NULL;
        if (is_eager && tw_hand_back(transport, receive, message, NULL, message->length))
            return;
        tw_receive_announce(transport, receive);
    }
    if (tw_likely(is_eager)) {
        tw_receive_land_eager(transport, receive, message, NULL, message->length);
    } else if (landing == TW_LANDED_HEADERS) {
        struct tw_message request = *message;

        request.data = base->buffer;
        tw_note_written(request.data, request.length);
        tw_fetch_start(transport, receive, &request);
    } else {
        transport->counters.rndv_offloaded += landing == TW_LANDED;
        tw_receive_land(transport, receive, message->length,
                        landing == TW_LANDED ? UCS_OK : UCS_ERR_IO_ERROR);
    }
}

void tw_transport_prefetch(struct tw_receive *const *receives, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (!receives[i])
            continue;
        const struct tw_user_receive *receive = tw_user_receive_of(receives[i]);

        /* Both UCP and the MTL keep the context behind the fields that a completion writes. */
        for (int line = -2; line <= 0; line++)
            __builtin_prefetch((const void *)((uintptr_t)receive->context + line * TW_CACHE_LINE),
                               1);
        __builtin_prefetch(receive->base.match.link.prev, 1);
        __builtin_prefetch(receive->base.match.link.next, 1);
        __builtin_prefetch(receive->bounce);
    }
}
