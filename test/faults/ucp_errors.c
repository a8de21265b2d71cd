/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A UCP program with peer error handling streams to two peers, and one is killed. That endpoint
 * gets its callback, once, and the other carries on. usage: ucp-errors MESSAGE-SIZE
 */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(__LINE__, #condition))

enum {
    ROUNDS = 20, /* before the kill, and again after it */
    LONGEST = 4 << 20,
};

struct peer {
    pid_t pid;
    int address_pipe[2];
    ucp_ep_h ep;
    unsigned errors;
    uint8_t rounds;
};

static const ucp_request_param_t plain;
static ucp_context_h context;
static ucp_worker_h worker;
static uint8_t buffer[LONGEST], wanted[LONGEST];
static size_t length;

static _Noreturn void give_up(int line, const char *condition)
{
    fprintf(stderr, "%s:%d: expected %s\n", __FILE__, line, condition);
    _exit(EXIT_FAILURE);
}

static void worker_open(void)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG};

    REQUIRE(ucp_init(&params, NULL, &context) == UCS_OK);
    REQUIRE(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) == UCS_OK);
}

static void worker_close(void)
{
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
}

static ucs_status_t finish(ucs_status_ptr_t request)
{
    ucs_status_t status;

    if (!UCS_PTR_IS_PTR(request))
        return UCS_PTR_STATUS(request);
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS)
        ucp_worker_progress(worker);
    ucp_request_free(request);
    return status;
}

/* Checks messages until it is killed. */
static _Noreturn void peer_serve(int address_fd)
{
    ucp_address_t *address;
    size_t size;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    worker_open();
    REQUIRE(ucp_worker_get_address(worker, &address, &size) == UCS_OK);
    REQUIRE(write(address_fd, address, size) == (ssize_t)size);
    for (uint8_t round = 0;; round++) {
        REQUIRE(finish(ucp_tag_recv_nbx(worker, buffer, length, 0, 0, &plain)) == UCS_OK);
        REQUIRE(memcmp(buffer, memset(wanted, round, length), length) == 0);
    }
}

static void peer_start(struct peer *peer)
{
    REQUIRE(pipe(peer->address_pipe) == 0 && (peer->pid = fork()) >= 0);
    if (peer->pid == 0)
        peer_serve(peer->address_pipe[1]);
    close(peer->address_pipe[1]);
}

static void on_error(void *peer, ucp_ep_h ep, ucs_status_t status)
{
    REQUIRE(ep == ((struct peer *)peer)->ep && UCS_STATUS_IS_ERR(status));
    ((struct peer *)peer)->errors++;
}

static void peer_connect(struct peer *peer)
{
    char address[4096];
    const ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER |
                      UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE,
        .address = (const ucp_address_t *)address,
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {on_error, peer},
    };

    REQUIRE(read(peer->address_pipe[0], address, sizeof(address)) > 0);
    REQUIRE(ucp_ep_create(worker, &params, &peer->ep) == UCS_OK);
}

/* Synchronous, so that it ends well only if the peer has taken it. */
static ucs_status_ptr_t peer_send(struct peer *peer)
{
    return ucp_tag_send_sync_nbx(peer->ep, memset(buffer, peer->rounds++, length), length, 0,
                                 &plain);
}

static void peer_disconnect(struct peer *peer)
{
    const ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags = UCP_EP_CLOSE_FLAG_FORCE};

    finish(ucp_ep_close_nbx(peer->ep, &force));
    /* UCP 1.13 fails an assertion if the worker goes before the endpoint's lanes have. */
    finish(ucp_worker_flush_nbx(worker, &plain));
}

static void peer_kill(const struct peer *peer)
{
    int status = 0;

    REQUIRE(kill(peer->pid, SIGKILL) == 0 && waitpid(peer->pid, &status, 0) == peer->pid);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

int main(int argc, char **argv)
{
    struct peer victim = {0}, bystander = {0};

    REQUIRE(argc == 2 && (length = strtoul(argv[1], NULL, 10)) <= LONGEST);
    peer_start(&victim);
    peer_start(&bystander);
    worker_open();
    peer_connect(&victim);
    peer_connect(&bystander);
    for (int i = 0; i < ROUNDS; i++) {
        REQUIRE(finish(peer_send(&victim)) == UCS_OK);
        REQUIRE(finish(peer_send(&bystander)) == UCS_OK);
    }

    ucs_status_ptr_t in_flight = peer_send(&victim);
    peer_kill(&victim);
    if (finish(in_flight) == UCS_OK)
        REQUIRE(finish(peer_send(&victim)) != UCS_OK);
    while (victim.errors == 0)
        ucp_worker_progress(worker);
    peer_disconnect(&victim);

    for (int i = 0; i < ROUNDS; i++)
        REQUIRE(finish(peer_send(&bystander)) == UCS_OK);
    REQUIRE(victim.errors == 1 && bystander.errors == 0);
    peer_disconnect(&bystander);
    peer_kill(&bystander);
    worker_close();
    return EXIT_SUCCESS;
}
