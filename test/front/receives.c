/* SPDX-License-Identifier: BSD-3-Clause */
/* Posts a receive in any of the ways that UCP offers, and checks how it ends. */
#include "receives.h"

#include "base/compiler.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define UNTOUCHED 0xee

static ucp_datatype_t generic;

static void *start_unpack(void *context TW_UNUSED, void *buffer, size_t count TW_UNUSED)
{
    ((struct receive *)buffer)->starts++;
    return buffer;
}

static size_t packed_size(void *state)
{
    return ((struct receive *)state)->capacity;
}

/* The yield lets another thread see a request that claims to be complete before its data is in. */
static ucs_status_t unpack(void *state, size_t offset, const void *source, size_t length)
{
    sched_yield();
    memcpy(((struct receive *)state)->buffer + offset, source, length);
    return UCS_OK;
}

static void finish(void *state)
{
    ((struct receive *)state)->finishes++;
}

void receives_init(void)
{
    static const ucp_generic_dt_ops_t ops = {.start_unpack = start_unpack,
                                             .packed_size = packed_size,
                                             .unpack = unpack,
                                             .finish = finish};

    REQUIRE_OK(ucp_dt_create_generic(&ops, NULL, &generic));
}

void receives_destroy(void)
{
    ucp_dt_destroy(generic);
}

static void on_completion(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                          void *user_data)
{
    struct receive *receive = user_data;

    receive->status = status;
    receive->info = *info;
    if (receive->style == RELEASED_IN_CALLBACK)
        ucp_request_release(request);
    receive->callbacks++;
}

static void on_old_completion(void *request, ucs_status_t status TW_UNUSED,
                              ucp_tag_recv_info_t *info TW_UNUSED)
{
    REQUIRE(((struct request *)request)->magic == REQUEST_MAGIC, "a callback got another request");
}

static bool has_callback(const struct receive *receive)
{
    return receive->style >= CALLED_BACK && receive->style <= FREED_EARLY;
}

static ucs_status_ptr_t call_ucp(const struct loop *loop, struct receive *receive)
{
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
                                 .request = receive->own_memory + loop_request_size,
                                 .cb.recv = on_completion,
                                 .datatype = ucp_dt_make_contig(1),
                                 .user_data = receive};
    void *buffer = receive->buffer;
    size_t count = receive->capacity;

    if (receive->layout == SCATTERED) {
        receive->iov[0] = (ucp_dt_iov_t){receive->buffer, count / 2};
        receive->iov[1] = (ucp_dt_iov_t){receive->buffer + count / 2, count - count / 2};
        buffer = receive->iov, count = 2, param.datatype = ucp_dt_make_iov();
    } else if (receive->layout == GENERIC) {
        buffer = receive, count = 1, param.datatype = generic;
    }
    if (receive->style == OLD_NB)
        return ucp_tag_recv_nb(loop->worker, buffer, count, param.datatype, receive->tag,
                               receive->mask, on_old_completion);
    if (receive->style == OLD_NBR) {
        REQUIRE_OK(ucp_tag_recv_nbr(loop->worker, buffer, count, param.datatype, receive->tag,
                                    receive->mask, param.request));
        return param.request;
    }
    if (receive->style == OWN_MEMORY)
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_REQUEST;
    if (has_callback(receive))
        param.op_attr_mask |=
            UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    return ucp_tag_recv_nbx(loop->worker, buffer, count, receive->tag, receive->mask, &param);
}

static bool is_in_own_memory(const struct receive *receive)
{
    return receive->style == OWN_MEMORY || receive->style == OLD_NBR;
}

void receive_post(const struct loop *loop, struct receive *receive)
{
    receive->buffer = malloc(receive->capacity + 1);
    receive->own_memory = malloc(loop_request_size);
    REQUIRE(receive->buffer && receive->own_memory, "out of memory");
    memset(receive->buffer, UNTOUCHED, receive->capacity + 1);
    memset(receive->own_memory, 0xff, loop_request_size);

    void *request = call_ucp(loop, receive);

    REQUIRE(receive->layout != GENERIC || receive->starts == 1, "start_unpack was put off");
    if (!UCS_PTR_IS_PTR(request)) {
        REQUIRE(!has_callback(receive), "a receive completed at once, which it had forbidden");
        receive->status = UCS_PTR_STATUS(request);
        return;
    }
    if (is_in_own_memory(receive))
        REQUIRE(request == receive->own_memory + loop_request_size, "not the request it gave");
    else
        REQUIRE(((struct request *)request)->magic == REQUEST_MAGIC, "request_init was not called");

    if (receive->style == RELEASED_EARLY)
        ucp_request_release(request);
    else if (receive->style == FREED_EARLY)
        ucp_request_free(request);
    else
        receive->request = request;
}

bool receive_can_cancel(const struct receive *receive)
{
    return receive->request != NULL;
}

void receive_require_waiting(struct receive *receive)
{
    ucp_request_attr_t attr = {.field_mask = UCP_REQUEST_ATTR_FIELD_STATUS};

    REQUIRE(!receive->callbacks && receive->buffer[0] == UNTOUCHED, "an unmatched receive ended");
    if (!receive->request) {
        REQUIRE(has_callback(receive), "an unmatched receive completed at once");
        return;
    }
    REQUIRE(ucp_request_check_status(receive->request) == UCS_INPROGRESS &&
                !ucp_request_is_completed(receive->request),
            "an unmatched receive is complete");
    if (!is_in_own_memory(receive))
        REQUIRE(ucp_request_query(receive->request, &attr) == UCS_OK &&
                    attr.status == UCS_INPROGRESS,
                "an unmatched receive is not in progress");
}

/* Returns whether the sender's tag and the length are known. */
static bool wait_for(const struct loop *loop, struct receive *receive)
{
    if (receive->style == FREED_EARLY) {
        while (!receive->finishes)
            loop_turn(loop);
        return false;
    }
    while (has_callback(receive) && !receive->callbacks)
        loop_turn(loop);
    REQUIRE(receive->callbacks == has_callback(receive), "a callback came twice");
    if (receive->style == RELEASED_IN_CALLBACK || !receive->request)
        return has_callback(receive);

    while ((receive->status = ucp_tag_recv_request_test(receive->request, &receive->info)) ==
           UCS_INPROGRESS)
        loop_turn(loop);
    return true;
}

void receive_finish(const struct loop *loop, struct receive *receive, const struct message *message)
{
    const bool has_info = wait_for(loop, receive);
    const bool fits = message && message->length <= receive->capacity;
    const ucs_status_t expected = fits      ? UCS_OK
                                  : message ? UCS_ERR_MESSAGE_TRUNCATED
                                            : UCS_ERR_CANCELED;

    REQUIRE(receive->style == FREED_EARLY || receive->status == expected,
            "a receive ended with \"%s\", not \"%s\"", ucs_status_string(receive->status),
            ucs_status_string(expected));
    REQUIRE(!fits || !memcmp(receive->buffer, message->data, message->length),
            "the receive for %" PRIx64 "/%" PRIx64 " has not got the data of its message",
            receive->tag, receive->mask);
    REQUIRE(
        !fits || !has_info ||
            (receive->info.sender_tag == message->tag && receive->info.length == message->length),
        "a receive reports another tag or length");
    REQUIRE(receive->buffer[fits      ? message->length
                            : message ? receive->capacity
                                      : 0] == UNTOUCHED,
            "a receive wrote too far");

    if (receive->request && receive->style != RELEASED_IN_CALLBACK && !is_in_own_memory(receive))
        ucp_request_free(receive->request);
    REQUIRE(!fits || receive->finishes == receive->starts, "finish was not called once");
    free(receive->own_memory);
    free(receive->buffer);
}
