/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a command as a child, and stands in for it. */
#include "cli/supervise.h"

#include "cli/cli.h"
#include "cli/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * A signal to the whole process group, as from Ctrl-C, reaches the command by itself. It must not
 * be passed on as well: mpirun takes a second SIGINT as an order to skip its clean-up. The kernel
 * does not say whom a signal was meant for, so an idle process in the group tells if it got it too.
 */
struct witness {
    pid_t pid;
    int socket;
};

static sigset_t set_of(int signal)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

static void die_with(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
}

static struct witness witness_start(void)
{
    const pid_t parent = getpid();
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        tw_cli_fail(EXIT_FAILURE, "cannot make a socket: %m");

    const pid_t pid = tw_cli_fork();

    close(ends[pid == 0]);
    if (pid > 0)
        return (struct witness){pid, ends[1]};
    die_with(parent);
    /* A signal to every process named tagwire, as from pkill, must not look like the group's. */
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, '-', strlen(program_invocation_name));
    for (char signal; read(ends[0], &signal, 1) == 1;) {
        const sigset_t asked = set_of(signal);
        const bool got_it = sigtimedwait(&asked, NULL, &(struct timespec){0}) > 0;

        (void)!write(ends[0], &got_it, 1);
    }
    _exit(EXIT_SUCCESS);
}

static bool witness_got(struct witness witness, char signal)
{
    bool got_it;

    return send(witness.socket, &signal, 1, MSG_NOSIGNAL) == 1 &&
           read(witness.socket, &got_it, 1) == 1 && got_it;
}

/* Stops or ends this process as the signal did the command. */
static void take_default_action(int signal)
{
    const sigset_t set = set_of(signal);

    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* or its core would replace the command's */
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* Returns the command's wait status. */
static int pass_signals_until_exit(pid_t command, struct witness witness)
{
    sigset_t all;
    int status;

    sigfillset(&all);
    for (;;) {
        const int signal = sigwaitinfo(&all, NULL);

        if (signal != SIGCHLD) {
            if (signal > 0 && !witness_got(witness, (char)signal))
                kill(command, signal);
        } else if (waitpid(command, &status, WNOHANG | WUNTRACED) == command) {
            if (!WIFSTOPPED(status))
                return status;
            /* Whoever sends SIGSTOP to the command will also continue only the command. */
            if (WSTOPSIG(status) != SIGSTOP)
                take_default_action(WSTOPSIG(status));
        }
    }
}

void tw_supervise(char **argv)
{
    const pid_t self = getpid();
    struct sigaction inherited_action;
    sigset_t all, inherited_mask;
    struct tw_relay relay;
    int gate[2];

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_action);
    tw_relay_start(&relay);
    if (pipe2(gate, O_CLOEXEC))
        tw_cli_fail(EXIT_FAILURE, "cannot make a pipe: %m");

    const pid_t command = tw_cli_fork();

    if (command == 0) {
        die_with(self);
        /* Until there is a witness, a signal to the group would reach the command twice. */
        (void)!read(gate[0], &(char){0}, 1);
        tw_relay_redirect(&relay);
        sigaction(SIGCHLD, &inherited_action, NULL);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        tw_cli_execute(argv);
    }
    close(relay.inlet);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);

    const struct witness witness = witness_start();

    (void)!write(gate[1], "", 1);

    const int status = pass_signals_until_exit(command, witness);

    kill(witness.pid, SIGKILL);
    waitpid(witness.pid, NULL, 0);
    /* The relay may be waiting for a reader that never comes, so signals end this process again. */
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    if (!tw_relay_finish(&relay, status == 0) && status == 0)
        exit(EXIT_FAILURE);
    if (WIFSIGNALED(status))
        take_default_action(WTERMSIG(status));
    exit(WEXITSTATUS(status));
}
