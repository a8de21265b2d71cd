/* SPDX-License-Identifier: BSD-3-Clause */
/* Active messages and eager tagged messages: short, packed, and from registered memory. */

#include "proto/request.h"

#include <string.h>

TW_INLINE struct tw_header am_header(uint8_t id, uint64_t first_word)
{
    return (struct tw_header){tw_untagged_word(TW_UNTAGGED_AM, id), first_word};
}

/* The first word is tmh.opcode and tmh.app_ctx, which takes the upper half of IMMEDIATE. */
TW_INLINE struct tw_header eager_header(uct_tag_t tag, uint64_t immediate)
{
    return (struct tw_header){htobe64((uint64_t)IBV_TMH_EAGER << 56 | immediate >> 32),
                              htobe64(tag)};
}

TW_INLINE ucs_status_t send_short(struct tw_endpoint *endpoint, struct tw_header header,
                                  const void *payload, size_t length)
{
    struct tw_peer *peer = endpoint->peer;

    if (!tw_endpoint_pass_gate(endpoint))
        return UCS_ERR_NO_RESOURCE;
    const ucs_status_t status = peer->port->ops->send_short(peer, header, payload, length);
    return tw_likely(status == UCS_OK) ? UCS_OK : tw_endpoint_refused(endpoint, status);
}

TW_INLINE ssize_t send_packed(struct tw_endpoint *endpoint, const void *header,
                              size_t header_length, const __be32 *immediate,
                              uct_pack_callback_t pack, void *argument)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);
    struct tw_request *request;
    const ucs_status_t status =
        tw_request_begin(endpoint, TW_BEHIND_NOTHING, &transport->buffers, NULL, &request);

    if (status != UCS_OK)
        return status;
    tw_copy_words(request->data, header, header_length / sizeof(uint64_t));
    const size_t length = pack(request->data + header_length, argument);
    struct tw_op *op = NULL;

    if (tw_likely(length <= transport->max_payload)) {
        struct ibv_sge sge;
        const struct tw_data data = tw_request_data(
            request, header_length + length,
            TW_HEADER_SIZE + tw_max(transport->max_short, transport->port->max_inline), &sge, &op);

        transport->port->ops->send(endpoint->peer, &data, immediate, op);
    }
    if (!op)
        tw_pool_put(&transport->buffers, &request->item);
    return length <= transport->max_payload
               ? (ssize_t)length
               : tw_refuse("the length of a packed message", length, transport->max_payload);
}

/* DATA has the bytes that go by copy. USER_BYTES of those are payload, and the rest our header. */
TW_FLATTEN static ucs_status_t send_registered(struct tw_endpoint *endpoint, struct tw_data data,
                                               size_t user_bytes, const __be32 *immediate,
                                               const uct_iov_t *iov, size_t count,
                                               uct_completion_t *completion)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);
    struct ibv_sge sges[TW_MAX_IOV];
    struct tw_request *request;
    ucs_status_t status = tw_data_add_iov(&data, sges, iov, count, transport->port->max_iov,
                                          transport->max_payload - user_bytes);

    if (status != UCS_OK ||
        (status = tw_request_begin(endpoint, TW_BEHIND_NOTHING, &transport->requests, completion,
                                   &request)) != UCS_OK)
        return status;
    transport->port->ops->send(endpoint->peer, &data, immediate, &request->op);
    return UCS_INPROGRESS;
}

TW_INLINE void count_am(const struct tw_endpoint *endpoint, bool sent)
{
    tw_endpoint_transport(endpoint)->counters.am += sent;
}

ucs_status_t tw_am_short(struct tw_endpoint *endpoint, uint8_t id, uint64_t header,
                         const void *payload, size_t length)
{
    const size_t limit = tw_endpoint_transport(endpoint)->max_am_short - sizeof(header);

    if (tw_unlikely(length > limit))
        return tw_refuse("the length of a short message", length, limit);

    const ucs_status_t status = send_short(endpoint, am_header(id, header), payload, length);

    count_am(endpoint, status == UCS_OK);
    return status;
}

TW_FLATTEN ssize_t tw_am_bcopy(struct tw_endpoint *endpoint, uint8_t id, uct_pack_callback_t pack,
                               void *argument)
{
    const struct tw_header header = am_header(id, 0);
    const ssize_t result =
        send_packed(endpoint, &header, sizeof(header.first), NULL, pack, argument);

    count_am(endpoint, result >= 0);
    return result;
}

struct pieces {
    const uct_iov_t *iov;
    size_t count;
};

static size_t pack_pieces(void *to, void *argument)
{
    const struct pieces *pieces = argument;
    size_t length = 0;

    for (const uct_iov_t *iov = pieces->iov; iov < pieces->iov + pieces->count; iov++) {
        tw_copy((char *)to + length, iov->buffer, tw_iov_length(iov));
        length += tw_iov_length(iov);
    }
    return length;
}

TW_NOINLINE static ucs_status_t am_gather(struct tw_endpoint *endpoint, uint8_t id,
                                          const uct_iov_t *iov, size_t count)
{
    const size_t limit = tw_endpoint_transport(endpoint)->max_am_short;
    size_t length = 0;

    for (size_t i = 0; i < count; length += tw_iov_length(&iov[i++]))
        if (tw_iov_length(&iov[i]) > limit - length)
            return tw_refuse("the length of a short message", length + tw_iov_length(&iov[i]),
                             limit);

    const ssize_t result = tw_am_bcopy(endpoint, id, pack_pieces, &(struct pieces){iov, count});

    return result < 0 ? (ucs_status_t)result : UCS_OK;
}

ucs_status_t tw_am_short_iov(struct tw_endpoint *endpoint, uint8_t id, const uct_iov_t *iov,
                             size_t count)
{
    /* UCP's messages are mostly one word of its own and a payload. */
    if (count != 2 || tw_iov_length(iov) != sizeof(uint64_t))
        return am_gather(endpoint, id, iov, count);
    return tw_am_short(endpoint, id, tw_load_fields(iov->buffer), iov[1].buffer,
                       tw_iov_length(&iov[1]));
}

ucs_status_t tw_am_zcopy(struct tw_endpoint *endpoint, uint8_t id, const void *header,
                         size_t header_length, const uct_iov_t *iov, size_t count,
                         uct_completion_t *completion)
{
    const size_t limit = tw_min(endpoint->peer->port->max_zcopy_header, TW_MAX_COPIED);
    struct {
        __be64 header;
        uint8_t bytes[TW_MAX_COPIED];
    } start;

    if (header_length > limit)
        return tw_refuse("the length of an active message's header", header_length, limit);
    start.header = am_header(id, 0).first;
    tw_copy(start.bytes, header, header_length);

    const size_t length = sizeof(start.header) + header_length;
    const ucs_status_t status = send_registered(endpoint, tw_data_copied(&start, length),
                                                header_length, NULL, iov, count, completion);
    count_am(endpoint, status == UCS_INPROGRESS);
    return status;
}

/* For a message that is too long, or that goes to oneself. */
TW_NOINLINE static ucs_status_t refuse_or_loop_back(struct tw_endpoint *endpoint, uct_tag_t tag,
                                                    const void *payload, size_t length)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);

    if (tw_unlikely(length > transport->max_short))
        return tw_refuse("the length of a short message", length, transport->max_short);
    if (tw_unlikely(endpoint->gate != TW_SEND_GATE_OPEN))
        return send_short(endpoint, eager_header(tag, 0), payload, length);

    const ucs_status_t status =
        transport->port->ops->send_to_self(endpoint->peer, eager_header(tag, 0), payload, length);

    if (tw_unlikely(transport->posted.is_behind))
        tw_posted_catch_up(&transport->posted);
    /* After UCS_OK, a callback may have closed the endpoint. */
    return tw_likely(status == UCS_OK) ? UCS_OK : tw_endpoint_refused(endpoint, status);
}

ucs_status_t tw_eager_short(struct tw_endpoint *endpoint, uct_tag_t tag, const void *payload,
                            size_t length)
{
    if (tw_unlikely(length >= endpoint->routine_below))
        return refuse_or_loop_back(endpoint, tag, payload, length);
    return send_short(endpoint, eager_header(tag, 0), payload, length);
}

TW_FLATTEN ssize_t tw_eager_bcopy(struct tw_endpoint *endpoint, uct_tag_t tag, uint64_t immediate,
                                  uct_pack_callback_t pack, void *argument)
{
    const struct tw_header header = eager_header(tag, immediate);
    const __be32 low_half = htobe32(immediate);

    return send_packed(endpoint, &header, sizeof(header), immediate ? &low_half : NULL, pack,
                       argument);
}

ucs_status_t tw_eager_zcopy(struct tw_endpoint *endpoint, uct_tag_t tag, uint64_t immediate,
                            const uct_iov_t *iov, size_t count, uct_completion_t *completion)
{
    const struct tw_header header = eager_header(tag, immediate);
    const __be32 low_half = htobe32(immediate);

    /* To oneself a short message is received within its send, with one copy. */
    if (endpoint->routine_below == 0 && !immediate && count == 1 && iov->count == 1 &&
        iov->length <= tw_endpoint_transport(endpoint)->max_short)
        return refuse_or_loop_back(endpoint, tag, iov->buffer, iov->length);
    return send_registered(endpoint, tw_data_copied(&header, sizeof(header)), 0,
                           immediate ? &low_half : NULL, iov, count, completion);
}

static size_t pack_span(void *to, void *argument)
{
    const struct iovec *span = argument;

    tw_copy(to, span->iov_base, span->iov_len);
    return span->iov_len;
}

/* The request of a software rendezvous is an eager message whose immediate data is 0. */
ucs_status_t tw_rndv_request(struct tw_endpoint *endpoint, uct_tag_t tag, const void *header,
                             size_t header_length)
{
    const struct tw_header tmh = eager_header(tag, 0);
    const __be32 mark = 0;

    if (header_length > TW_SOFTWARE_RNDV_MAX)
        return tw_refuse("the length of a rendezvous request", header_length, TW_SOFTWARE_RNDV_MAX);
    const ssize_t result = send_packed(endpoint, &tmh, sizeof(tmh), &mark, pack_span,
                                       &(struct iovec){(void *)header, header_length});
    return result < 0 ? (ucs_status_t)result : UCS_OK;
}
