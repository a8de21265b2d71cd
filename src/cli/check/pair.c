/* SPDX-License-Identifier: BSD-3-Clause */
/* Starts the two ranks of a trial, and watches them. */

#include "cli/check/pair.h"

#include "base/clock.h"
#include "cli/cli.h"
#include "softnic/tracer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* After the ranks' own deadline, so that they can say what they were waiting for. */
#define GRACE (2 * TW_SECOND)

/* For a scenario whose traffic never ends. */
#define TIME_LIMIT (300 * TW_SECOND)

static void apply_settings(const char *settings)
{
    char *copy = tw_cli_format("%s", settings);
    char *rest = copy;

    for (char *value; (value = strsep(&rest, ";"));) {
        char *name = tw_cli_format("UCX_TAGWIRE_%s", strsep(&value, "="));

        setenv(name, value, true);
        free(name);
    }
    free(copy);
}

static _Noreturn void run_rank(const struct tw_trial *trial, struct tw_node *node)
{
    setenv("UCX_TAGWIRE_DEVICE", node->device->name, true);
    setenv("UCX_TAGWIRE_STATS", "y", true);
    if (trial->settings)
        apply_settings(trial->settings);

    tw_node_open(node);
    tw_node_exchange(node, &node->address, &node->peer_address, sizeof(node->address));
    tw_require_ok(tw_node_connect(node, &node->peer_address, &node->ep));
    tw_node_barrier(node);
    node->sleeps = trial->sleeps;
    trial->scenario(node);
    if (node->socket >= 0) {
        tw_require(node->failures == 0);
        if (node->ep)
            tw_node_flush(node, node->ep);
        tw_node_barrier(node);
    }
    tw_node_close(node);
    exit(EXIT_SUCCESS);
}

void tw_trial_open_files(struct tw_trial_files *files)
{
    files->output = memfd_create("tagwire-check", MFD_CLOEXEC);
    if (files->output < 0 || fcntl(files->output, F_SETFL, O_APPEND) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, files->sockets))
        tw_cli_fail(EXIT_FAILURE, "cannot connect two processes: %m");
    tw_node_renew_patience();
    fflush(NULL);
}

pid_t tw_trial_start_rank(const struct tw_trial *trial, const struct tw_survey *device, int rank,
                          struct tw_trial_files *files)
{
    pid_t pid = tw_cli_fork();

    if (pid > 0) {
        close(files->sockets[rank]);
        files->sockets[rank] = -1;
        return pid;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sn_tracer_admit(getppid());
    if (files->sockets[!rank] >= 0)
        close(files->sockets[!rank]);
    dup2(files->output, STDOUT_FILENO);
    dup2(files->output, STDERR_FILENO);
    run_rank(trial,
             &(struct tw_node){.device = device, .rank = rank, .socket = files->sockets[rank]});
}

void tw_trial_judge_exit(const struct tw_trial *trial, int rank, int status,
                         struct tw_outcome *outcome)
{
    if (WIFEXITED(status)) {
        if (WEXITSTATUS(status) != EXIT_SUCCESS)
            outcome->verdict = WEXITSTATUS(status) == TW_NODE_EXIT_SKIPPED ? TW_SKIPPED : TW_FAILED;
    } else if (!(trial->kills_rank_1 && rank == 1 && WTERMSIG(status) == SIGKILL)) {
        outcome->verdict = TW_FAILED;
        snprintf(outcome->remark, sizeof(outcome->remark), "rank %d: %s", rank,
                 strsignal(WTERMSIG(status)));
    }
}

void tw_trial_judge_time(uint64_t start, struct tw_outcome *outcome)
{
    const uint64_t now = tw_now();
    const bool is_endless = now > start + TIME_LIMIT;

    if (is_endless || now > tw_node_deadline() + GRACE) {
        outcome->verdict = TW_FAILED;
        snprintf(outcome->remark, sizeof(outcome->remark), "%s",
                 is_endless ? "it went on without end" : "a call did not return");
    }
}

/* The first rank that fails or skips decides the verdict, and the other is killed. */
static void watch_ranks(const struct tw_trial *trial, pid_t pids[2], struct tw_outcome *outcome)
{
    const uint64_t start = tw_now();
    int status;

    while ((pids[0] || pids[1]) && outcome->verdict == TW_PASSED) {
        tw_trial_judge_time(start, outcome);
        usleep(1000);
        for (int rank = 0; rank < 2 && outcome->verdict == TW_PASSED; rank++) {
            if (pids[rank] && waitpid(pids[rank], &status, WNOHANG) > 0) {
                pids[rank] = 0;
                tw_trial_judge_exit(trial, rank, status, outcome);
            }
        }
    }
    for (int rank = 0; rank < 2; rank++) {
        if (!pids[rank] || kill(pids[rank], SIGKILL) || waitpid(pids[rank], &status, 0) < 0)
            continue;
        /* A rank that skips closes its socket before it can be waited for, and the other fails. */
        if (WIFEXITED(status) && WEXITSTATUS(status) == TW_NODE_EXIT_SKIPPED)
            outcome->verdict = TW_SKIPPED;
    }
}

void tw_trial_judge_proof(const struct tw_trial *trial, const struct tw_survey *device,
                          struct tw_outcome *outcome)
{
    const char *counter = trial->proof;

    if (outcome->verdict != TW_PASSED || !counter)
        return;

    bool needs_list = !strcmp(counter, "nic_matched") || !strcmp(counter, "rndv_offloaded");

    if (needs_list && !device->limits.nic_list_size &&
        !tw_cli_sum_counter(counter, outcome->output))
        counter = "host_matched";

    const uint64_t sum = tw_cli_sum_counter(counter, outcome->output);

    snprintf(outcome->remark, sizeof(outcome->remark), "%s=%" PRIu64, counter, sum);
    if (sum == 0)
        outcome->verdict = TW_FAILED;
}

void tw_trial_read_output(const struct tw_trial_files *files, struct tw_outcome *outcome)
{
    if (pread(files->output, outcome->output, sizeof(outcome->output) - 1, 0) < 0)
        tw_cli_fail(EXIT_FAILURE, "cannot read the output of the ranks: %m");
    close(files->output);
}

void tw_trial_run(const struct tw_trial *trial, const struct tw_survey *device,
                  struct tw_outcome *outcome)
{
    struct tw_trial_files files;
    pid_t pids[2];

    *outcome = (struct tw_outcome){.verdict = TW_PASSED};
    tw_trial_open_files(&files);
    pids[0] = tw_trial_start_rank(trial, device, 0, &files);
    pids[1] = tw_trial_start_rank(trial, device, 1, &files);
    watch_ranks(trial, pids, outcome);
    tw_trial_read_output(&files, outcome);
    tw_trial_judge_proof(trial, device, outcome);
}
