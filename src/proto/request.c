/* SPDX-License-Identifier: BSD-3-Clause */
/* What stays of a request until the port has finished with it, and checks on its arguments. */

#include "proto/request.h"

#include "base/memcheck.h"
#include "port/log.h"

static void complete(struct tw_op *op, ucs_status_t status)
{
    struct tw_request *request = tw_container_of(op, struct tw_request, op);
    uct_completion_t *completion = request->completion;

    if (request->unpack && status == UCS_OK) {
        tw_note_written(request->data, request->length);
        request->unpack(request->argument, request->data, request->length);
    }
    tw_pool_put(request->pool, &request->item);
    if (completion)
        tw_completion_invoke(completion, status);
}

struct tw_request *tw_request_get(struct tw_pool *pool, uct_completion_t *completion)
{
    struct tw_request *request = tw_pool_get(pool);

    if (tw_unlikely(!request))
        return NULL;
    request->op.done = complete;
    request->pool = pool;
    request->completion = completion;
    request->unpack = NULL;
    return request;
}

ucs_status_t tw_request_begin(struct tw_endpoint *endpoint, enum tw_queueing queueing,
                              struct tw_pool *pool, uct_completion_t *completion,
                              struct tw_request **request)
{
    const ucs_status_t status = tw_endpoint_reserve(endpoint, queueing);

    if (tw_unlikely(status != UCS_OK))
        return status;
    *request = tw_request_get(pool, completion);
    return *request ? UCS_OK : UCS_ERR_NO_MEMORY;
}

struct tw_data tw_request_data(struct tw_request *request, size_t length, size_t max_copied,
                               struct ibv_sge *sge, struct tw_op **op)
{
    if (length <= max_copied) {
        *op = NULL;
        return tw_data_copied(request->data, length);
    }
    *op = &request->op;
    *sge = tw_request_sge(request, length);
    return (struct tw_data){.sges = sge, .sge_count = 1, .is_pooled = true, .length = length};
}

TW_COLD ucs_status_t tw_refuse(const char *what, size_t value, size_t limit)
{
    tw_log_error("%s is %zu, above the limit of %zu", what, value, limit);
    return UCS_ERR_INVALID_PARAM;
}

ucs_status_t tw_data_add_iov(struct tw_data *data, struct ibv_sge sges[TW_MAX_IOV],
                             const uct_iov_t *iov, size_t count, size_t max_count, size_t limit)
{
    size_t total = 0;

    if (tw_unlikely(count > max_count))
        return tw_refuse("the number of iov entries", count, max_count);
    data->sges = sges;
    for (size_t i = 0; i < count; i++) {
        const struct tw_mr *mr = iov[i].memh;
        const size_t length = tw_iov_length(&iov[i]);

        if (length == 0)
            continue;
        if (tw_unlikely(length > limit - total))
            return tw_refuse("the length of a zero-copy operation", total + length, limit);
        if (tw_unlikely(!mr || (iov[i].count > 1 && iov[i].stride != iov[i].length))) {
            tw_log_error("iov entry %zu is %s", i, mr ? "strided" : "not registered");
            return UCS_ERR_INVALID_PARAM;
        }
        sges[data->sge_count++] = (struct ibv_sge){(uintptr_t)iov[i].buffer, length, mr->lkey};
        total += length;
    }
    data->length += total;
    return UCS_OK;
}
