/* SPDX-License-Identifier: BSD-3-Clause */
/* A process of another user can neither attach to a software NIC nor read what it serves. */

#include "softnic/node.h"
#include "softnic/segment.h"
#include "test/faults/cases.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534

/* Attaches to whichever port the process has. Returns 0, or the cause of the refusal. */
static int attach(pid_t pid, struct sn_segment *segment)
{
    struct tw_error error = {0};

    for (unsigned number = 0; number < SN_MAX_PORTS; number++) {
        if (sn_segment_attach(segment, sn_node(pid, number), -1, &error) == 0)
            return 0;
        if (error.code != ENOENT)
            break;
    }
    return error.code;
}

static _Noreturn void try_as_nobody(pid_t owner, int fd, uint64_t address)
{
    struct sn_segment segment;
    char path[64];
    char byte;

    if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))
        _exit(TW_NODE_EXIT_SKIPPED);
    tw_require(attach(owner, &segment) == EACCES);
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", owner, fd);
    tw_require(open(path, O_RDONLY) < 0 && errno == EACCES);
    tw_require(process_vm_readv(owner, &(struct iovec){&byte, 1}, 1,
                                &(struct iovec){(void *)(uintptr_t)address, 1}, 1, 0) < 0);
    tw_require(errno == EPERM);
    _exit(0);
}

static void another_user_is_kept_out(struct tw_node *node)
{
    const struct tw_remote remote = tw_buffer_share(node, tw_buffer_create(node, 1, 0));
    struct sn_segment segment = {0};
    pid_t peer = getpid();
    int status = 0;

    tw_node_exchange(node, &peer, &peer, sizeof(peer));
    if (node->rank == 1)
        return;
    tw_require(attach(peer, &segment) == 0); /* as its own user */
    sn_segment_detach(&segment);

    const pid_t child = fork();
    if (child == 0)
        try_as_nobody(peer, segment.fd, remote.address);
    tw_require(waitpid(child, &status, 0) == child && WIFEXITED(status));
    if (WEXITSTATUS(status) == TW_NODE_EXIT_SKIPPED)
        tw_node_skip("only root can become another user");
    tw_require(WEXITSTATUS(status) == 0);
}

const struct tw_case tw_stranger_cases[] = {
    TW_CASE(another_user_is_kept_out),
    {.trial = {0}},
};
