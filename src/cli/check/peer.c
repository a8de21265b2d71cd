/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs trials between two hosts. */
#include "config.h"

#include "cli/check/peer.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "cli/check/features.h"
#include "cli/check/report.h"
#include "cli/check/rules.h"
#include "cli/cli.h"
#include "stub/launch.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define GREETING     "tagwire check serves: "
#define VERSION_LINE PACKAGE_VERSION "\n"

enum frame_kind {
    SETTING,     /* NAME=VALUE, to the server; an empty one ends them */
    DESCRIPTION, /* the server's answer */
    TRIAL,       /* a name, to the server */
    WORD,        /* from one rank to the other */
    OUTCOME,     /* of one rank: each side's last frame in a trial */
};

struct frame {
    uint32_t kind;
    uint32_t length;
    union {
        char text[sizeof(struct tw_outcome) + 1];
        struct tw_outcome outcome;
    };
};

#define HEADER_SIZE offsetof(struct frame, text)

static _Noreturn void fail_gone(void)
{
    tw_cli_fail(EXIT_FAILURE, "the check on the other host has ended, or does not answer");
}

static void put(const struct tw_check_peer *peer, enum frame_kind kind, const void *data,
                size_t length)
{
    struct frame frame = {.kind = kind, .length = tw_min(length, sizeof(frame.text) - 1)};
    const ssize_t size = (ssize_t)(HEADER_SIZE + frame.length);

    memcpy(frame.text, data, frame.length);
    if (write(peer->out, &frame, size) != size)
        fail_gone();
}

/* False at the end of the input. */
static bool get(const struct tw_check_peer *peer, struct frame *frame)
{
    if (fread(frame, HEADER_SIZE, 1, peer->in) != 1)
        return false;
    if (frame->length >= sizeof(frame->text) ||
        fread(frame->text, 1, frame->length, peer->in) != frame->length)
        tw_cli_fail(EXIT_FAILURE, "the output of the check on the other host is garbled");
    frame->text[frame->length] = '\0';
    return true;
}

static void open_streams(struct tw_check_peer *peer, int in, int out)
{
    peer->in = fdopen(in, "r");
    peer->out = out;
    tw_cli_require_memory(peer->in);
    setvbuf(peer->in, NULL, _IONBF, 0); /* or poll would miss what has been read ahead */
    signal(SIGPIPE, SIG_IGN);
}

/* This host's half of a trial. */
struct half {
    const struct tw_check_peer *peer;
    const struct tw_trial *trial;
    int rank;
    pid_t pid; /* 0 once the outcome has been sent */
    struct tw_trial_files files;
    struct tw_outcome *own;
    struct tw_outcome *other;
    bool other_has_ended;
};

static void end_half(struct half *half, bool kills)
{
    int status;

    if (kills)
        kill(half->pid, SIGKILL);
    waitpid(half->pid, &status, 0);
    half->pid = 0;
    if (!kills)
        tw_trial_judge_exit(half->trial, half->rank, status, half->own);
    tw_trial_read_output(&half->files, half->own);
    put(half->peer, OUTCOME, half->own, sizeof(*half->own));
}

static void hear_own_rank(struct half *half)
{
    char word[1024];
    const ssize_t length = recv(half->files.sockets[!half->rank], word, sizeof(word), 0);

    if (length > 0)
        put(half->peer, WORD, word, length);
    else
        end_half(half, false);
}

/* As on one host, the first rank that fails or skips ends the other. */
static void hear_other_host(struct half *half)
{
    struct frame frame;

    if (!get(half->peer, &frame))
        fail_gone();
    if (frame.kind == WORD) {
        tw_node_renew_patience();
        send(half->files.sockets[!half->rank], frame.text, frame.length, MSG_NOSIGNAL);
        return;
    }
    *half->other = frame.outcome;
    half->other_has_ended = true;
    if (half->pid && half->other->verdict != TW_PASSED)
        end_half(half, true);
}

static void run_half(struct half half, const struct tw_survey *device)
{
    const uint64_t start = tw_now();

    *half.own = (struct tw_outcome){.verdict = TW_PASSED};
    tw_trial_open_files(&half.files);
    half.pid = tw_trial_start_rank(half.trial, device, half.rank, &half.files);
    while (half.pid || !half.other_has_ended) {
        struct pollfd fds[] = {
            {.fd = half.pid ? half.files.sockets[!half.rank] : -1, .events = POLLIN},
            {.fd = half.other_has_ended ? -1 : fileno(half.peer->in), .events = POLLIN}};

        /* A rank that has ended leaves the other its patience, and then some. */
        if (poll(fds, 2, half.pid ? 1000 : 3 * TW_NODE_PATIENCE * 1000) == 0 && !half.pid)
            fail_gone();
        if (fds[0].revents)
            hear_own_rank(&half);
        else if (fds[1].revents)
            hear_other_host(&half);
        if (half.pid)
            tw_trial_judge_time(start, half.own);
        if (half.pid && half.own->verdict != TW_PASSED)
            end_half(&half, true);
    }
    close(half.files.sockets[!half.rank]);
}

void tw_check_peer_run(struct tw_check_peer *peer, const struct tw_trial *trial,
                       const struct tw_survey *device, struct tw_outcome *outcome)
{
    struct tw_outcome other;

    put(peer, TRIAL, trial->name, strlen(trial->name));
    run_half((struct half){peer, trial, 1, .own = outcome, .other = &other}, device);

    /* The output that explains the verdict goes first. */
    const bool other_decides = outcome->verdict == TW_PASSED && other.verdict != TW_PASSED;
    char *output = other_decides ? tw_cli_format("%s%s", other.output, outcome->output)
                                 : tw_cli_format("%s%s", outcome->output, other.output);

    if (other_decides)
        *outcome = other;
    snprintf(outcome->output, sizeof(outcome->output), "%s", output);
    free(output);
    tw_trial_judge_proof(trial, device, outcome);
}

/* A login script may print something first. */
static void await_greeting(const struct tw_check_peer *peer, const char *command)
{
    char line[256];
    const char *greeting = NULL;

    while (!greeting && fgets(line, sizeof(line), peer->in))
        greeting = strstr(line, GREETING);
    if (!greeting)
        tw_cli_fail(EXIT_FAILURE, "cannot start the check on the other host with `%s`", command);
    if (strcmp(greeting, GREETING VERSION_LINE) != 0)
        tw_cli_fail(EXIT_FAILURE, "this host has Tagwire " PACKAGE_VERSION ", and the other %.*s",
                    (int)strcspn(greeting + strlen(GREETING), "\n"), greeting + strlen(GREETING));
}

void tw_check_peer_start(struct tw_check_peer *peer, const char *launcher)
{
    char *command = tw_cli_format("%s %s check --serve", launcher, getenv(TW_COMMAND) ?: "tagwire");
    struct frame answer;
    int sockets[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        tw_cli_fail(EXIT_FAILURE, "cannot connect two processes: %m");
    fflush(NULL);
    if ((peer->command = tw_cli_fork()) == 0) {
        dup2(sockets[1], STDIN_FILENO);
        dup2(sockets[1], STDOUT_FILENO);
        tw_cli_execute((char *[]){"/bin/sh", "-c", command, NULL});
    }
    close(sockets[1]);
    open_streams(peer, sockets[0], sockets[0]);
    await_greeting(peer, command);
    free(command);
    for (char **entry = environ; *entry; entry++) {
        if (tw_cli_starts_with(*entry, TW_REPORT_SETTINGS))
            put(peer, SETTING, *entry, strlen(*entry));
    }
    put(peer, SETTING, "", 0);
    if (!get(peer, &answer))
        fail_gone();
    peer->description = tw_cli_format("%s", answer.text);
}

void tw_check_peer_stop(struct tw_check_peer *peer)
{
    fclose(peer->in);
    waitpid(peer->command, NULL, 0);
    free(peer->description);
}

static const struct tw_trial *find_trial(const char *name)
{
    const struct tw_trial *const tables[] = {tw_features, tw_rules};

    for (size_t i = 0; i < TW_COUNT(tables); i++) {
        for (const struct tw_trial *trial = tables[i]; trial->name; trial++) {
            if (!strcmp(trial->name, name))
                return trial;
        }
    }
    tw_cli_fail(EXIT_FAILURE, "the other host asks for an unknown test, '%s'", name);
}

int tw_check_serve(void)
{
    struct tw_check_peer peer;
    struct tw_outcome own, other;
    struct tw_survey device;
    struct tw_error error;
    struct frame frame;

    open_streams(&peer, STDIN_FILENO, dup(STDOUT_FILENO));
    dup2(STDERR_FILENO, STDOUT_FILENO); /* UCX logs to standard output */
    dprintf(peer.out, GREETING VERSION_LINE);
    while (get(&peer, &frame) && tw_cli_starts_with(frame.text, TW_REPORT_SETTINGS)) {
        char *value = frame.text;
        const char *name = strsep(&value, "=");

        setenv(name, value ?: "", true);
    }

    char *description = tw_report_describe_host();

    put(&peer, DESCRIPTION, description, strlen(description));
    free(description);
    if (tw_survey_take(&device, NULL, NULL, &error))
        tw_cli_fail(EXIT_FAILURE, "on the other host: %s", error.text);
    while (get(&peer, &frame))
        run_half((struct half){&peer, find_trial(frame.text), 0, .own = &own, .other = &other},
                 &device);
    return EXIT_SUCCESS;
}
