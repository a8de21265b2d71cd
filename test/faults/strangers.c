/* SPDX-License-Identifier: BSD-3-Clause */
/* A process of another user can neither attach to a software NIC nor read what it serves. */

#include "softnic/inbox.h"
#include "softnic/node.h"
#include "test/faults/cases.h"

#include <errno.h>
#include <grp.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534

/* The node of the port that the process has, or 0. */
static uint32_t find_node(pid_t pid)
{
    struct shm_info usage;
    const int last = shmctl(0, SHM_INFO, (struct shmid_ds *)&usage);

    for (int place = 0; place <= last; place++) {
        struct shmid_ds status;
        const int id = shmctl(place, SHM_STAT, &status);

        if (id >= 0 && status.shm_cpid == pid && status.shm_segsz > sizeof(struct sn_header))
            return sn_node(id);
    }
    return 0;
}

static _Noreturn void try_as_nobody(pid_t owner, int id, uint64_t address)
{
    struct sn_inbox inbox;
    struct tw_error error;
    char byte;

    if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))
        _exit(TW_NODE_EXIT_SKIPPED);
    tw_require(sn_inbox_attach(&inbox, sn_node(id), &error) != 0 && error.code == EACCES);
    /* A port that has gone is absent, even if another user has its place now. */
    tw_require(sn_inbox_attach(&inbox, sn_node(id) ^ 1U << SN_PLACE_BITS, &error) != 0 &&
               error.code == ENOENT);
    tw_require(shmat(id, NULL, SHM_RDONLY) == MAP_FAILED && errno == EACCES);
    tw_require(process_vm_readv(owner, &(struct iovec){&byte, 1}, 1,
                                &(struct iovec){(void *)(uintptr_t)address, 1}, 1, 0) < 0);
    tw_require(errno == EPERM);
    _exit(0);
}

static void another_user_is_kept_out(struct tw_node *node)
{
    const struct tw_remote remote = tw_buffer_share(node, tw_buffer_create(node, 1, 0));
    struct sn_inbox inbox = {0};
    struct tw_error error;
    pid_t peer = getpid();
    int status = 0;

    tw_node_exchange(node, &peer, &peer, sizeof(peer));
    if (node->rank == 1)
        return;
    tw_require(sn_inbox_attach(&inbox, find_node(peer), &error) == 0); /* as its own user */
    sn_inbox_detach(&inbox);

    const pid_t child = fork();
    if (child == 0)
        try_as_nobody(peer, inbox.id, remote.address);
    tw_require(waitpid(child, &status, 0) == child && WIFEXITED(status));
    if (WEXITSTATUS(status) == TW_NODE_EXIT_SKIPPED)
        tw_node_skip("only root can become another user");
    tw_require(WEXITSTATUS(status) == 0);
}

const struct tw_case tw_stranger_cases[] = {
    TW_CASE(another_user_is_kept_out),
    {.trial = {0}},
};
