/* SPDX-License-Identifier: BSD-3-Clause */
/* Two processes, each with a UCP worker and an endpoint to the other. */
#include "test/harness/pair.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_EXCHANGE 65536

struct pair pair;

static int side_channel;
static pid_t child;

void pair_fail(const char *format, ...)
{
    va_list args;

    fprintf(stderr, "FAILED in rank %d: ", pair.rank);
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    if (pair.rank == 1)
        kill(getppid(), SIGTERM);
    _exit(EXIT_FAILURE);
}

void pair_require_ok(ucs_status_t status, const char *call)
{
    REQUIRE(status == UCS_OK, "%s: %s", call, ucs_status_string(status));
}

void pair_wait(ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        REQUIRE_OK(UCS_PTR_STATUS(request));
        return;
    }
    while (ucp_request_check_status(request) == UCS_INPROGRESS) {
        if (!ucp_worker_progress(pair.worker) && pair.idle &&
            ucp_request_check_status(request) == UCS_INPROGRESS)
            pair.idle();
    }
    REQUIRE_OK(ucp_request_check_status(request));
    ucp_request_free(request);
}

void *pair_exchange(const void *own, size_t length)
{
    void *others = malloc(LONGEST_EXCHANGE);
    ssize_t received;

    REQUIRE(others && send(side_channel, own, length, MSG_NOSIGNAL) == (ssize_t)length, "send: %m");
    while ((received = recv(side_channel, others, LONGEST_EXCHANGE, MSG_DONTWAIT)) < 0 &&
           errno == EAGAIN) {
        if (!ucp_worker_progress(pair.worker))
            sched_yield();
    }
    REQUIRE(received > 0, "the other rank is gone");
    return others;
}

void pair_barrier(void)
{
    free(pair_exchange("", 1));
}

static void pair_fork(void)
{
    int sockets[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0, "socketpair: %m");
    child = fork();
    REQUIRE(child >= 0, "fork: %m");
    pair.rank = child == 0;
    if (pair.rank == 1)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    side_channel = sockets[pair.rank];
    close(sockets[!pair.rank]);
}

void pair_open(uint64_t features)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = features};
    ucp_ep_params_t ep_params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
    ucp_address_t *own, *others;
    size_t length;

    setvbuf(stdout, NULL, _IOLBF, 0);
    pair_fork();
    REQUIRE_OK(ucp_init(&params, NULL, &pair.context));
    REQUIRE_OK(ucp_worker_create(pair.context, &(ucp_worker_params_t){0}, &pair.worker));
    REQUIRE_OK(ucp_worker_get_address(pair.worker, &own, &length));
    ep_params.address = others = pair_exchange(own, length);
    REQUIRE_OK(ucp_ep_create(pair.worker, &ep_params, &pair.ep));
    ucp_worker_release_address(pair.worker, own);
    free(others);
}

void pair_close(void)
{
    int status;

    pair.idle = NULL;
    pair_wait(ucp_ep_close_nbx(pair.ep, &(ucp_request_param_t){0}));
    pair_barrier();
    ucp_worker_destroy(pair.worker);
    ucp_cleanup(pair.context);
    if (pair.rank == 1)
        exit(EXIT_SUCCESS);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0, "rank 1 failed");
}
