/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies a job's standard error, and ends it with the summary. */
#include "cli/relay.h"

#include "base/compiler.h"
#include "cli/cli.h"
#include "cli/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* More than a pipe holds. It bounds the wait for a process that outlives the job and writes on. */
#define MAX_BACKLOG (2 << 20)

/* What the relay answers when the job has ended. */
static struct answer {
    bool lost_output; /* the job's own writes succeeded, so it cannot have noticed */
    bool goes_on;     /* the job has left a process behind, which the caller must not wait for */
} answer;

static int outlet; /* the relay's end of the pipe or terminal */
static struct tw_summary summary;

/* The end of the current line. It is long enough for a line of counters. */
static char line[4096];
static size_t line_length;

static void copy_terminal_size(int signal TW_UNUSED)
{
    struct winsize size;

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(outlet, TIOCSWINSZ, &size);
}

/* The real terminal still turns newlines into line ends, so this one must not. */
static bool open_terminal(int ends[2])
{
    struct termios modes;
    struct winsize size;

    if (tcgetattr(STDERR_FILENO, &modes) || ioctl(STDERR_FILENO, TIOCGWINSZ, &size))
        return false;
    modes.c_oflag &= ~OPOST;
    return openpty(&ends[0], &ends[1], NULL, &modes, &size) == 0;
}

static void read_lines(const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == '\n') {
            line[line_length] = '\0';
            tw_summary_add_line(&summary, line);
            line_length = 0;
            continue;
        }
        if (line_length == sizeof(line) - 1) {
            line_length -= sizeof(line) / 2;
            memmove(line, line + sizeof(line) / 2, line_length);
        }
        line[line_length++] = bytes[i] ? bytes[i] : ' ';
    }
}

/* If the reader has gone the relay ends too, so that the job gets its SIGPIPE. */
static void write_all(const char *bytes, size_t length)
{
    while (length > 0) {
        const ssize_t written = write(STDERR_FILENO, bytes, length);

        if (written >= 0) {
            bytes += written;
            length -= written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, -1);
        } else if (errno == EPIPE) {
            _exit(EXIT_SUCCESS);
        } else if (errno != EINTR) {
            answer.lost_output |= errno != EBADF; /* whoever closed it wants no output */
            return;
        }
    }
}

/* Returns the bytes copied, or -1 once nobody can write any more. */
static ssize_t copy_available(void)
{
    char bytes[65536];
    const ssize_t length = read(outlet, bytes, sizeof(bytes));

    if (length <= 0)
        return length < 0 && errno == EAGAIN ? 0 : -1;
    write_all(bytes, length);
    read_lines(bytes, length);
    return length;
}

/* Copies until nobody can write, or CONTROL (unless it is -1) has news. */
static void copy_until(int control)
{
    struct pollfd polled[] = {{outlet, POLLIN, 0}, {control, POLLIN, 0}};

    do
        poll(polled, TW_COUNT(polled), -1);
    while (copy_available() >= 0 && !polled[1].revents);
}

static void write_summary(bool job_succeeded)
{
    char *text = tw_summary_format(&summary, job_succeeded);

    if (text[0] && line_length > 0)
        write_all("\n", 1);
    write_all(text, strlen(text));
    free(text);
}

static _Noreturn void relay_main(int control)
{
    ssize_t copied = 0;
    bool job_succeeded;
    sigset_t resize;

    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    fcntl(outlet, F_SETFL, O_NONBLOCK);
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = copy_terminal_size}, NULL);
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_UNBLOCK, &resize, NULL);

    copy_until(control);
    if (read(control, &job_succeeded, 1) == 1) {
        for (size_t total = 0; total < MAX_BACKLOG && (copied = copy_available()) > 0;)
            total += copied;
        write_summary(job_succeeded);
    }
    answer.goes_on = copied >= 0;
    (void)!write(control, &answer, sizeof(answer));
    if (answer.goes_on)
        copy_until(-1);
    _exit(EXIT_SUCCESS);
}

static bool output_is_error_file(void)
{
    struct stat output, error;

    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
           output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

/* Where standard input or output is closed, a new descriptor would take its number. */
static int move_past_standard(int descriptor)
{
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    close(descriptor);
    return moved;
}

void tw_relay_start(struct tw_relay *relay)
{
    int ends[2], control[2];

    relay->takes_output = output_is_error_file();
    if ((!open_terminal(ends) && pipe(ends)) || socketpair(AF_UNIX, SOCK_STREAM, 0, control))
        tw_cli_fail(EXIT_FAILURE, "cannot make a pipe for the job's counters: %m");
    outlet = move_past_standard(ends[0]);
    relay->inlet = move_past_standard(ends[1]);
    relay->control = move_past_standard(control[0]);
    control[1] = move_past_standard(control[1]);

    relay->pid = tw_cli_fork();
    if (relay->pid == 0) {
        close(relay->inlet);
        close(relay->control);
        relay_main(control[1]);
    }
    close(outlet);
    close(control[1]);
}

void tw_relay_redirect(const struct tw_relay *relay)
{
    dup2(relay->inlet, STDERR_FILENO);
    if (relay->takes_output)
        dup2(relay->inlet, STDOUT_FILENO);
}

bool tw_relay_finish(const struct tw_relay *relay, bool job_succeeded)
{
    send(relay->control, &job_succeeded, 1, MSG_NOSIGNAL);
    (void)!read(relay->control, &answer, sizeof(answer));
    if (!answer.goes_on)
        waitpid(relay->pid, NULL, 0);
    return !answer.lost_output;
}
