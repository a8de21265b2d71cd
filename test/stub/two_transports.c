/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One receiver and two senders with the same tag: one on Tagwire and one on another
 * transport. Each sender's messages must all arrive, in order. All three are workers of this
 * process, so that it decides who is polled when.
 *
 * usage: two-transports TLS [net-only]
 * TLS is the second sender's UCX_TLS, or `self` if the receiver is to send. With net-only, the
 * first gets the address that Open MPI gives to other hosts.
 */
#include "test/harness/pair.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    LENGTH = 50000,
    RECEIVES = 6,
    ROUNDS = 4,
    PATIENCE_SECONDS = 20
};

struct node {
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_ep_h ep; /* to the receiver */
    unsigned char sent;
    unsigned char received;
};

static struct node nodes[3], *const receiver = &nodes[0];

static void node_open(struct node *node, const char *tls)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG};
    ucp_config_t *config;

    REQUIRE_OK(ucp_config_read(NULL, NULL, &config));
    if (tls)
        REQUIRE_OK(ucp_config_modify(config, "TLS", tls));
    REQUIRE_OK(ucp_init(&params, config, &node->context));
    ucp_config_release(config);
    REQUIRE_OK(ucp_worker_create(node->context, &(ucp_worker_params_t){0}, &node->worker));
}

static void node_connect(struct node *node, uint32_t flags)
{
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS |
                                            UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS,
                              .address_flags = flags};

    REQUIRE_OK(ucp_worker_query(receiver->worker, &attr));

    const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                    .address = attr.address};

    REQUIRE_OK(ucp_ep_create(node->worker, &params, &node->ep));
    ucp_worker_release_address(receiver->worker, attr.address);
}

static void wait_polling_all(void *request)
{
    const time_t deadline = time(NULL) + PATIENCE_SECONDS;

    while (UCS_PTR_IS_PTR(request) && ucp_request_check_status(request) == UCS_INPROGRESS) {
        REQUIRE(time(NULL) < deadline, "a message was lost");
        for (int i = 0; i < 3; i++) {
            if (nodes[i].worker)
                ucp_worker_progress(nodes[i].worker);
        }
    }
    pair_wait(request);
}

static void *start_send(struct node *sender, unsigned char *buffer, size_t length)
{
    memset(buffer, sender->sent++, length);
    buffer[0] = (unsigned char)(sender - nodes);
    return ucp_tag_send_nbx(sender->ep, buffer, length, 0, &(ucp_request_param_t){0});
}

/* Given time, a sender on the software NIC matches its messages for a receiver that is busy. */
static void poll_alone(const struct node *node)
{
    for (int i = 0; i < 5000; i++)
        ucp_worker_progress(node->worker);
}

/* NEAR's messages take the first receives, before the receiver has looked at either sender's. */
static void exchange(struct node *near, struct node *far)
{
    static unsigned char in[RECEIVES][LENGTH], out[RECEIVES][LENGTH];
    void *receives[RECEIVES], *sends[RECEIVES];

    for (int i = 0; i < RECEIVES; i++)
        receives[i] = ucp_tag_recv_nbx(receiver->worker, in[i], LENGTH, 0, UINT64_MAX,
                                       &(ucp_request_param_t){0});
    for (int i = 0; i < RECEIVES; i++) {
        struct node *sender = i == 2 || i == 3 ? far : near;

        sends[i] = start_send(sender, out[i], sender == near ? LENGTH : 100);
        if (sender != receiver && i < 4)
            poll_alone(sender);
    }
    for (int i = 0; i < RECEIVES; i++) {
        wait_polling_all(receives[i]);

        struct node *sender = &nodes[in[i][0]];

        REQUIRE(in[i][sender == near ? LENGTH - 1 : 99] == sender->received++,
                "receive %d got a message out of order, or parts of two", i);
    }
    for (int i = 0; i < RECEIVES; i++)
        wait_polling_all(sends[i]);
}

int main(int argc, char **argv)
{
    REQUIRE(argc >= 2, "usage: two-transports TLS [net-only]");

    const bool is_to_self = !strcmp(argv[1], "self");
    struct node *near = &nodes[1], *far = is_to_self ? receiver : &nodes[2];

    node_open(receiver, NULL);
    node_open(near, "tagwire");
    node_connect(near, argc > 2 ? UCP_WORKER_ADDRESS_FLAG_NET_ONLY : 0);
    for (int i = 0; i < ROUNDS; i++)
        exchange(near, near);

    if (!is_to_self)
        node_open(far, argv[1]);
    node_connect(far, 0);
    for (int i = 0; i < ROUNDS; i++)
        exchange(near, far);

    for (int i = 2; i >= 0; i--) {
        if (nodes[i].ep)
            wait_polling_all(ucp_ep_close_nbx(nodes[i].ep, &(ucp_request_param_t){0}));
    }
    for (int i = 0; i < 3 && nodes[i].worker; i++) {
        ucp_worker_destroy(nodes[i].worker);
        ucp_cleanup(nodes[i].context);
    }
    puts("passed");
    return EXIT_SUCCESS;
}
