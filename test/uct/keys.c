/* SPDX-License-Identifier: BSD-3-Clause */
/* A key opens what it was registered for and nothing else. */

#include "cases.h"

enum {
    LENGTH = 5000
};

#define LOCAL_ACCESS (UCT_MD_MEM_ACCESS_LOCAL_READ | UCT_MD_MEM_ACCESS_LOCAL_WRITE)

/* Returns how the request ended. */
typedef ucs_status_t attempt_fn(struct tw_node *node, struct tw_request *request);

static ucs_status_t transfer(struct tw_node *node, struct tw_request *request)
{
    tw_request_start(node, request);
    return tw_request_finish(node, request);
}

static void on_added(uct_completion_t *completion)
{
    tw_container_of(completion, struct tw_request, completion)->done = true;
}

/* To the first whole word at the remote address. Every family has this atomic. */
static ucs_status_t add_one(struct tw_node *node, struct tw_request *request)
{
    ucs_status_t status;
    uint64_t old;

    request->completion = (uct_completion_t){.func = on_added, .count = 1};
    tw_node_wait(node, (status = uct_ep_atomic64_fetch(
                            node->ep, UCT_ATOMIC_OP_ADD, 1, &old,
                            tw_align_up(request->remote.address, sizeof(old)), request->remote.rkey,
                            &request->completion)) != UCS_ERR_NO_RESOURCE);
    tw_require_status(status, UCS_INPROGRESS);
    return tw_request_finish(node, request);
}

/* Rank 0's request must fail, and change no byte on either side. */
static void require_failure(struct tw_node *node, attempt_fn *attempt, struct tw_request request)
{
    struct tw_buffer *buffer = request.buffer;

    tw_node_barrier(node);
    if (node->rank == 0) {
        tw_require(UCS_STATUS_IS_ERR(attempt(node, &request)));
        tw_node_wait(node, node->failures == 1);
        uct_ep_destroy(node->ep);
        node->ep = NULL;
    }
    tw_node_barrier(node);
    tw_require(tw_pattern_holds(buffer->data, LENGTH, node->rank));

    /* The fault stays with that endpoint: the iface still serves others. */
    uct_ep_h self;

    tw_require_ok(tw_node_connect(node, &node->address, &self));
    tw_request_perform(node,
                       (struct tw_request){.call = TW_AM_BCOPY, .ep = self, .buffer = buffer});
    tw_require(tw_node_take(node, TW_ARRIVED_AM)->length == LENGTH);
    tw_node_flush(node, self);
    uct_ep_destroy(self);
    node->failures = 0;
}

static void require_denied(struct tw_node *node, enum tw_call call, struct tw_buffer *buffer,
                           struct tw_remote remote)
{
    require_failure(node, transfer,
                    (struct tw_request){.call = call, .buffer = buffer, .remote = remote});
}

static struct tw_buffer *own_buffer(struct tw_node *node)
{
    return tw_buffer_create(node, LENGTH, node->rank);
}

static void put_with_wrong_key(struct tw_node *node)
{
    struct tw_buffer *buffer = own_buffer(node);
    struct tw_remote remote = tw_buffer_share(node, buffer);

    remote.rkey ^= 0x5a5a5a5a;
    require_denied(node, TW_PUT_ZCOPY, buffer, remote);
}

/* The same range is registered again, most likely in the same slot. */
static void get_with_stale_key(struct tw_node *node)
{
    struct tw_buffer *buffer = own_buffer(node);
    struct tw_remote remote = tw_buffer_share(node, buffer);

    tw_buffer_register(node, buffer, UCT_MD_MEM_ACCESS_RMA);
    require_denied(node, TW_GET_ZCOPY, buffer, remote);
}

static void put_past_the_end(struct tw_node *node)
{
    struct tw_buffer *buffer = own_buffer(node);
    struct tw_remote remote = tw_buffer_share(node, buffer);

    remote.address++;
    require_denied(node, TW_PUT_ZCOPY, buffer, remote);
}

static void get_before_the_start(struct tw_node *node)
{
    struct tw_buffer *buffer = own_buffer(node);
    struct tw_remote remote = tw_buffer_share(node, buffer);

    remote.address--;
    require_denied(node, TW_GET_BCOPY, buffer, remote);
}

static struct tw_request share_for_atomics(struct tw_node *node, unsigned access)
{
    struct tw_buffer *buffer = own_buffer(node);

    tw_buffer_register(node, buffer, access);
    return (struct tw_request){.buffer = buffer, .remote = tw_buffer_share(node, buffer)};
}

static void atomic_with_stale_key(struct tw_node *node)
{
    const struct tw_request request = share_for_atomics(node, UCT_MD_MEM_ACCESS_ALL);

    tw_buffer_register(node, request.buffer, UCT_MD_MEM_ACCESS_ALL);
    require_failure(node, add_one, request);
}

static void atomic_past_the_end(struct tw_node *node)
{
    struct tw_request request = share_for_atomics(node, UCT_MD_MEM_ACCESS_ALL);

    request.remote.address += LENGTH;
    require_failure(node, add_one, request);
}

static void atomic_without_the_right(struct tw_node *node)
{
    require_failure(node, add_one, share_for_atomics(node, UCT_MD_MEM_ACCESS_RMA));
}

static void deny_by_access(struct tw_node *node, enum tw_call call, unsigned access)
{
    struct tw_buffer *buffer = own_buffer(node);

    tw_buffer_register(node, buffer, access);
    require_denied(node, call, buffer, tw_buffer_share(node, buffer));
}

static void get_from_local_memory(struct tw_node *node)
{
    deny_by_access(node, TW_GET_ZCOPY, LOCAL_ACCESS);
}

static void put_into_read_only_memory(struct tw_node *node)
{
    deny_by_access(node, TW_PUT_ZCOPY, LOCAL_ACCESS | UCT_MD_MEM_ACCESS_REMOTE_GET);
}

/* UCP posts receives under a registration that names no access, or under one made for a send. */
static void receive_under_any_registration(struct tw_node *node)
{
    static const unsigned accesses[] = {
        UCT_MD_MEM_ACCESS_LOCAL_READ,
#if UCT_VERNO_MINOR > 13 /* which refuses it before Tagwire sees it */
        0,
#endif
    };
    struct tw_buffer *source = tw_buffer_create(node, LENGTH, 1);
    struct tw_remote remote = tw_buffer_share(node, source);

    for (size_t i = 0; i < TW_COUNT(accesses); i++) {
        struct tw_buffer *buffer = tw_buffer_create(node, LENGTH, TW_BLANK);

        tw_buffer_register(node, buffer, accesses[i]);
        tw_request_perform(
            node, (struct tw_request){.call = TW_GET_ZCOPY, .buffer = buffer, .remote = remote});
        tw_require(tw_pattern_holds(buffer->data, LENGTH, 1));
    }
}

/* UCT takes no range that starts at 0. */
static void one_local_key_for_all_memory(struct tw_node *node)
{
    struct tw_buffer *buffer = tw_buffer_create(node, LENGTH, node->rank == 0 ? TW_BLANK : 1);
    struct tw_remote remote = tw_buffer_share(node, buffer);

    if (node->rank == 1)
        return;
    tw_buffer_deregister(node, buffer);
    tw_require_ok(
        uct_md_mem_reg(node->uct.md, (void *)1, SIZE_MAX - 1, LOCAL_ACCESS, &buffer->memh));
    tw_request_perform(
        node, (struct tw_request){.call = TW_GET_ZCOPY, .buffer = buffer, .remote = remote});
    tw_require(tw_pattern_holds(buffer->data, LENGTH, 1));
}

#define DENIED(function)                                                                           \
    TW_CASE_PRINTING(function, ""), TW_CASE_PRINTING(function, "", .settings = "CROSS_MEMORY=n")

const struct tw_case tw_key_cases[] = {
    DENIED(put_with_wrong_key),
    DENIED(get_with_stale_key),
    DENIED(put_past_the_end),
    DENIED(get_before_the_start),
    DENIED(atomic_with_stale_key),
    DENIED(atomic_past_the_end),
    DENIED(atomic_without_the_right),
    DENIED(get_from_local_memory),
    DENIED(put_into_read_only_memory),
    TW_CASE(receive_under_any_registration),
    TW_CASE(one_local_key_for_all_memory),
    {.trial = {0}},
};
