/* SPDX-License-Identifier: BSD-3-Clause */
/* Two processes, joined through UCP. */
#include "cli/bench/ucp_pair.h"

#include "cli/bench/turns.h"
#include "cli/cli.h"
#include "cli/transport.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct tw_bench_pair tw_bench_pair;
static struct tw_bench_pair *const pair = &tw_bench_pair;

/* The leader may be waiting for the follower anywhere, so only a signal can tell it. */
static void on_follower_end(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (info->si_code != CLD_EXITED || info->si_status != EXIT_SUCCESS)
        _exit(EXIT_FAILURE);
}

/* Takes the first or the second of the CPUs that this process may use, if there are two. */
static void cpu_bind(void)
{
    cpu_set_t cpus;

    if (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) < 2)
        return;
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &cpus) && seen++ != pair->self)
            CPU_CLR(cpu, &cpus);
    }
    sched_setaffinity(0, sizeof(cpus), &cpus);
}

void tw_bench_pair_fork(void)
{
    const struct sigaction action = {.sa_sigaction = on_follower_end,
                                     .sa_flags = SA_SIGINFO | SA_NOCLDSTOP | SA_RESTART};

    pair->board =
        mmap(NULL, sizeof(*pair->board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    tw_cli_require_memory(pair->board != MAP_FAILED);
    tw_bench_turns_init(&pair->board->turns, 1);
    sigaction(SIGCHLD, &action, NULL);

    const pid_t follower = fork();

    if (follower < 0)
        tw_cli_fail(EXIT_FAILURE, "cannot start a second process: %m");
    pair->self = follower == 0;
    if (follower == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(strtoul(getenv(TW_BENCH_TIME_LIMIT) ?: "0", NULL, 10));
    cpu_bind();
}

void tw_bench_pair_join(void)
{
    if (pair->self == 0)
        wait(NULL);
}

void tw_bench_pair_progress(void)
{
    if (pair->worker)
        ucp_worker_progress(pair->worker);
}

/* One process may be a call ahead of the other, so the calls use two sets of values in turn. */
uint64_t tw_bench_pair_agree(uint64_t value)
{
    const uint64_t call = pair->board->arrivals[pair->self] + 1;
    uint64_t *values = pair->board->values[call % 2];

    values[pair->self] = value;
    pair->board->arrivals[pair->self] = call;
    while (pair->board->arrivals[!pair->self] < call)
        tw_bench_pair_progress();
    return values[0] > values[1] ? values[0] : values[1];
}

const void *tw_bench_pair_swap(const void *note, size_t length)
{
    if (length > sizeof(*pair->board->notes))
        tw_cli_fail(EXIT_FAILURE, "UCP's address or key of %zu bytes is too long", length);
    tw_bench_pair_agree(0); /* the other has finished with the last note */
    memcpy(pair->board->notes[pair->self], note, length);
    tw_bench_pair_agree(0);
    return pair->board->notes[!pair->self];
}

void tw_bench_pair_finish(ucs_status_ptr_t request, const char *action)
{
    ucs_status_t status = UCS_PTR_STATUS(request);

    if (UCS_PTR_IS_PTR(request)) {
        while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
            if (!ucp_worker_progress(pair->worker) && pair->features & UCP_FEATURE_WAKEUP &&
                ucp_request_check_status(request) == UCS_INPROGRESS)
                tw_cli_require_status(ucp_worker_wait(pair->worker), "sleep");
        }
        ucp_request_free(request);
    }
    if (status != UCS_OK)
        tw_cli_require_status(status, action);
}

static void pair_close(void)
{
    pair->features = 0; /* closing must not sleep */
    tw_bench_pair_finish(ucp_ep_close_nbx(pair->peer, &(ucp_request_param_t){0}), "disconnect");
    tw_bench_pair_agree(0);
    ucp_worker_destroy(pair->worker);
    pair->worker = NULL;
    ucp_cleanup(pair->context);
}

static void pair_open(uint64_t features)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = features};
    ucp_ep_params_t ep_params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
    ucp_address_t *address;
    size_t length;

    tw_cli_require_status(ucp_init(&params, NULL, &pair->context), "start UCP");
    tw_cli_require_status(
        ucp_worker_create(pair->context, &(ucp_worker_params_t){0}, &pair->worker),
        "create a worker");
    tw_cli_require_status(ucp_worker_get_address(pair->worker, &address, &length),
                          "get the address");
    ep_params.address = tw_bench_pair_swap(address, length);
    tw_cli_require_status(ucp_ep_create(pair->worker, &ep_params, &pair->peer), "connect");
    ucp_worker_release_address(pair->worker, address);
    tw_bench_pair_finish(ucp_ep_flush_nbx(pair->peer, &(ucp_request_param_t){0}), "connect");
    pair->features = features;
}

void tw_bench_pair_connect(uint64_t features)
{
    if (features == pair->features)
        return;
    if (pair->features)
        pair_close();
    if (features)
        pair_open(features);
}
