/* SPDX-License-Identifier: BSD-3-Clause */
/* Tries the settings and the device in another process, which leaves nothing open in this one. */
#include "stub/probe.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int tw_probe_run(const char *command, bool with_traffic)
{
    char *argv[] = {(char *)command, "probe", with_traffic ? "--traffic" : NULL, NULL};
    struct sigaction inherited;
    int status = 0;
    pid_t child;

    /* Where SIGCHLD is ignored or handled, the child's status could be lost. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);
    int error = posix_spawn(&child, command, NULL, NULL, argv, environ);
    if (!error && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        error = errno;
    sigaction(SIGCHLD, &inherited, NULL);

    if (error)
        fprintf(stderr, "tagwire: cannot run %s to try the device: %s\n", command, strerror(error));
    else if (WIFSIGNALED(status))
        fprintf(stderr, "tagwire: opening the device crashed: %s\n", strsignal(WTERMSIG(status)));
    else
        return WEXITSTATUS(status);
    return EXIT_FAILURE;
}
