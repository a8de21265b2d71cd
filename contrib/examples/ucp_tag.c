/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Two processes exchange tagged messages through UCP. Nothing here names Tagwire:
 *
 *     cc -o ucp_tag ucp_tag.c -lucp -lucs
 *     tagwire run --stats ./ucp_tag
 *
 * The receiver's counters then show nic_matched=1 and rndv_offloaded=1.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

enum {
    TAG_HELLO,
    TAG_READY,
    TAG_DATA
};

static const ucp_request_param_t defaults;
static ucp_worker_h worker;
static ucp_ep_h peer;
static char data[1 << 20];

static void require(ucs_status_t status)
{
    if (status != UCS_OK) {
        fprintf(stderr, "ucp_tag: %s\n", ucs_status_string(status));
        exit(EXIT_FAILURE);
    }
}

/* An operation returns its status if it is over at once, and otherwise a request. */
static void finish(ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        require(UCS_PTR_STATUS(request));
        return;
    }
    while (ucp_request_check_status(request) == UCS_INPROGRESS)
        ucp_worker_progress(worker);
    require(ucp_request_check_status(request));
    ucp_request_free(request);
}

static ucs_status_ptr_t post_receive(void *buffer, size_t length, ucp_tag_t tag)
{
    return ucp_tag_recv_nbx(worker, buffer, length, tag, UINT64_MAX, &defaults);
}

/* Addresses travel outside UCX. Asking for peer error handling here would turn offload off. */
static void connect_over(int side_channel)
{
    static char theirs[4096];
    const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                    .address = (ucp_address_t *)theirs};
    ucp_address_t *ours;
    size_t length;

    require(ucp_worker_get_address(worker, &ours, &length));
    if (write(side_channel, ours, length) < 0 || read(side_channel, theirs, sizeof(theirs)) <= 0)
        require(UCS_ERR_IO_ERROR);
    require(ucp_ep_create(worker, &params, &peer));
    ucp_worker_release_address(worker, ours);
}

static void run_sender(void)
{
    memset(data, 'x', sizeof(data) - 1);
    finish(ucp_tag_send_nbx(peer, NULL, 0, TAG_HELLO, &defaults));
    finish(post_receive(NULL, 0, TAG_READY));
    finish(ucp_tag_send_nbx(peer, data, sizeof(data), TAG_DATA, &defaults));
}

static void run_receiver(void)
{
    /* UCP gives the NIC no receive until a first message has arrived. */
    finish(post_receive(NULL, 0, TAG_HELLO));

    /* The NIC matches a receive of UCX_TM_THRESH bytes or more that comes before its message. */
    ucs_status_ptr_t request = post_receive(data, sizeof(data), TAG_DATA);
    finish(ucp_tag_send_nbx(peer, NULL, 0, TAG_READY, &defaults));

    /* A program could compute here, while the NIC fetches the data. */
    finish(request);
    printf("ucp_tag: received %zu bytes of x\n", strspn(data, "x"));
}

/*
 * Runs this program again, with the other end of a socket as its input. A fork alone could copy a
 * lock that one of UCX's threads holds, and some builds of UCX start a thread before main.
 */
static int start_sender(char *name)
{
    int sockets[2];
    pid_t sender;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) || (sender = fork()) < 0)
        require(UCS_ERR_IO_ERROR);
    if (sender == 0) {
        dup2(sockets[1], STDIN_FILENO);
        execlp(name, name, "sender", NULL);
        _exit(EXIT_FAILURE);
    }
    close(sockets[1]);
    return sockets[0];
}

int main(int argc, char **argv)
{
    const int is_sender = argc > 1 && strcmp(argv[1], "sender") == 0;
    const int side_channel = is_sender ? STDIN_FILENO : start_sender(argv[0]);
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG};
    ucp_context_h context;
    int sender_status = 0;
    char token;

    require(ucp_init(&params, NULL, &context));
    require(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
    connect_over(side_channel);
    if (is_sender)
        run_sender();
    else
        run_receiver();

    /* Closing may need the peer's progress, so each side stays until both have closed. */
    finish(ucp_ep_close_nbx(peer, &defaults));
    shutdown(side_channel, SHUT_WR);
    while (recv(side_channel, &token, 1, MSG_DONTWAIT) < 0)
        ucp_worker_progress(worker);
    ucp_worker_destroy(worker); /* prints the counters */
    ucp_cleanup(context);

    if (!is_sender)
        wait(&sender_status);
    return sender_status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
