/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts, gets and atomics. */

#include "base/memcheck.h"
#include "proto/request.h"

#include <string.h>

static enum tw_queueing queueing_of_puts(const struct tw_transport *transport)
{
    return transport->callbacks.flushes_puts ? TW_BEHIND_REPORTED : TW_BEHIND_NOTHING;
}

/* For a put that is reported done at once. It has been reserved with queueing_of_puts. */
TW_INLINE void post_put(struct tw_endpoint *endpoint, struct tw_data *data, uint64_t address,
                        uct_rkey_t rkey, struct tw_op *op)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);

    data->may_wait = queueing_of_puts(transport) == TW_BEHIND_REPORTED;
    transport->port->ops->write(endpoint->peer, data, address, rkey, op);
    transport->counters.put++;
}

ucs_status_t tw_put_short(struct tw_endpoint *endpoint, const void *payload, size_t length,
                          uint64_t address, uct_rkey_t rkey)
{
    const struct tw_transport *transport = tw_endpoint_transport(endpoint);

    if (length > transport->max_short)
        return tw_refuse("the length of a short put", length, transport->max_short);

    const ucs_status_t status = tw_endpoint_reserve(endpoint, queueing_of_puts(transport));

    if (status == UCS_OK)
        post_put(endpoint, &tw_data_copied(payload, length), address, rkey, NULL);
    return status;
}

ssize_t tw_put_bcopy(struct tw_endpoint *endpoint, uct_pack_callback_t pack, void *argument,
                     uint64_t address, uct_rkey_t rkey)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);
    struct tw_request *request;
    const ucs_status_t status = tw_request_begin(endpoint, queueing_of_puts(transport),
                                                 &transport->buffers, NULL, &request);

    if (status != UCS_OK)
        return status;
    const size_t length = pack(request->data, argument);
    struct tw_op *op = NULL;

    if (length <= transport->max_payload) {
        struct ibv_sge sge;
        struct tw_data data = tw_request_data(request, length, transport->max_short, &sge, &op);

        post_put(endpoint, &data, address, rkey, op);
    }
    if (!op)
        tw_pool_put(&transport->buffers, &request->item);
    return length <= transport->max_payload
               ? (ssize_t)length
               : tw_refuse("the length of a packed put", length, transport->max_payload);
}

static void note_fetched(TW_UNUSED void *argument, const void *data, size_t length)
{
    const struct ibv_sge *sges = data;

    for (size_t i = 0; i < length / sizeof(*sges); i++)
        tw_memcheck_define((void *)(uintptr_t)sges[i].addr, sges[i].length);
}

/* Never completes in the call: UCP still uses its request after starting a get. */
static ucs_status_t transfer(struct tw_endpoint *endpoint, bool is_put, const uct_iov_t *iov,
                             size_t count, uint64_t address, uct_rkey_t rkey,
                             uct_completion_t *completion)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);
    const struct tw_port *port = transport->port;
    struct ibv_sge sges[TW_MAX_IOV];
    struct tw_data data = {0};
    struct tw_request *request;
    const bool keeps_sges = tw_memcheck_runs && !is_put;
    struct tw_pool *pool = keeps_sges ? &transport->buffers : &transport->requests;
    ucs_status_t status = tw_data_add_iov(&data, sges, iov, count, port->max_iov, port->max_rma);

    if (status != UCS_OK ||
        (status = tw_request_begin(endpoint, is_put ? TW_BEHIND_NOTHING : TW_BEHIND_ANYTHING, pool,
                                   completion, &request)) != UCS_OK)
        return status;
    if (tw_unlikely(keeps_sges)) {
        request->unpack = note_fetched;
        request->length = data.sge_count * sizeof(*sges);
        memcpy(request->data, sges, request->length);
    }
    (is_put ? port->ops->write : port->ops->read)(endpoint->peer, &data, address, rkey,
                                                  &request->op);
    transport->counters.put += is_put;
    transport->counters.get += !is_put;
    return UCS_INPROGRESS;
}

ucs_status_t tw_put_zcopy(struct tw_endpoint *endpoint, const uct_iov_t *iov, size_t count,
                          uint64_t address, uct_rkey_t rkey, uct_completion_t *completion)
{
    const struct tw_transport *transport = tw_endpoint_transport(endpoint);

    /* One with a completion would wait for its target. */
    if (transport->callbacks.flushes_puts && count == 1 && iov->count == 1 &&
        iov->length <= transport->max_short)
        return tw_put_short(endpoint, iov->buffer, iov->length, address, rkey);
    return transfer(endpoint, true, iov, count, address, rkey, completion);
}

ucs_status_t tw_get_zcopy(struct tw_endpoint *endpoint, const uct_iov_t *iov, size_t count,
                          uint64_t address, uct_rkey_t rkey, uct_completion_t *completion)
{
    return transfer(endpoint, false, iov, count, address, rkey, completion);
}

/* Gives a reply to UNPACK: now if it HAS_COME, or else just before the completion is called. */
TW_INLINE ucs_status_t await_reply(struct tw_request *request, uct_unpack_callback_t unpack,
                                   void *argument, size_t length, bool has_come)
{
    if (has_come) {
        tw_note_written(request->data, length);
        unpack(argument, request->data, length);
        tw_pool_put(request->pool, &request->item);
        return UCS_OK;
    }
    request->unpack = unpack;
    request->argument = argument;
    request->length = length;
    return UCS_INPROGRESS;
}

TW_FLATTEN ucs_status_t tw_get_bcopy(struct tw_endpoint *endpoint, uct_unpack_callback_t unpack,
                                     void *argument, size_t length, uint64_t address,
                                     uct_rkey_t rkey, uct_completion_t *completion)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);
    struct tw_request *request;

    if (length > transport->max_payload)
        return tw_refuse("the length of an unpacked get", length, transport->max_payload);
    const ucs_status_t status =
        tw_request_begin(endpoint, TW_BEHIND_ANYTHING, &transport->buffers, completion, &request);
    if (status != UCS_OK)
        return status;

    const struct ibv_sge sge = tw_request_sge(request, length);
    bool has_ended = false;

    transport->port->ops->read(
        endpoint->peer,
        &(struct tw_data){
            .sges = &sge, .sge_count = length > 0, .length = length, .has_ended = &has_ended},
        address, rkey, &request->op);
    transport->counters.get++;
    return await_reply(request, unpack, argument, length, has_ended);
}

static void store_reply(void *result, const void *reply, size_t size)
{
    memcpy(result, reply, size);
}

static void store_big_endian_reply(void *result, const void *reply, size_t size)
{
    if (size == sizeof(uint64_t))
        *(uint64_t *)result = be64toh(*(const __be64 *)reply);
    else
        *(uint32_t *)result = be32toh(*(const __be32 *)reply);
}

TW_FLATTEN ucs_status_t tw_atomic(struct tw_endpoint *endpoint, const struct tw_atomic *atomic,
                                  void *result, uct_completion_t *completion)
{
    struct tw_transport *transport = tw_endpoint_transport(endpoint);
    const struct tw_port *port = transport->port;
    struct tw_request *request;

    if (atomic->op >= UCT_ATOMIC_OP_LAST ||
        !((atomic->size == sizeof(uint64_t) ? port->atomics64 : port->atomics32) &
          UCS_BIT(atomic->op)))
        return UCS_ERR_UNSUPPORTED;
    const ucs_status_t status = tw_endpoint_reserve(endpoint, TW_BEHIND_NOTHING);

    if (status != UCS_OK)
        return status;
    /* Results that nobody wants share one request, so they need no progress to free theirs. */
    if (!result && !transport->unwanted_result)
        transport->unwanted_result = tw_request_get(&transport->requests, NULL);
    request =
        result ? tw_request_get(&transport->requests, completion) : transport->unwanted_result;
    if (!request)
        return UCS_ERR_NO_MEMORY;

    const struct ibv_sge reply = tw_request_sge(request, atomic->size);
    const unsigned flags =
        port->ops->atomic(endpoint->peer, atomic, &reply, result ? &request->op : NULL);

    transport->counters.atomic++;
    if (!result)
        return UCS_OK;
    if (flags & TW_REPLY_BIG_ENDIAN)
        return await_reply(request, store_big_endian_reply, result, atomic->size,
                           flags & TW_REPLY_HAS_COME);
    return await_reply(request, store_reply, result, atomic->size, flags & TW_REPLY_HAS_COME);
}
