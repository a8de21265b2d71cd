/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes callers in, and limits the strangers: those that have not shown the token yet. */

#include "base/clock.h"
#include "hns/rc/call.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define STRANGER_PATIENCE (30 * TW_SECOND)

void tw_rc_strangers_dismiss(struct tw_rc_manager *manager, uint64_t before)
{
    struct tw_rc_call *call, *next;

    ucs_list_for_each_safe (call, next, &manager->strangers, stranger_link) {
        if (call->accepted >= before)
            return;
        tw_rc_call_close(manager, call);
    }
}

/*
 * Callers without the token get at most a quarter of the process's descriptors. Those from other
 * hosts also get only a while; one on this host may be a rank that is stopped.
 */
static void limit_strangers(struct tw_rc_manager *manager, uint64_t now)
{
    uint64_t before =
        manager->address.kind == TW_RC_LOCAL ? 0 : now - tw_min(now, STRANGER_PATIENCE);
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
        ucs_list_length(&manager->strangers) > limit.rlim_cur / 4)
        before = tw_max(
            before,
            ucs_list_head(&manager->strangers, struct tw_rc_call, stranger_link)->accepted + 1);
    tw_rc_strangers_dismiss(manager, before);
}

/* With no descriptor left, uses the spare to hang up on a caller that would wait for ever. */
static void turn_away(struct tw_rc_manager *manager)
{
    if (manager->spare_fd >= 0)
        close(manager->spare_fd);

    const int fd = accept4(manager->listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0)
        close(fd);
    manager->spare_fd = fcntl(manager->news_fd, F_DUPFD_CLOEXEC, 0);
}

void tw_rc_listener_accept(struct tw_rc_manager *manager)
{
    const uint64_t now = tw_now();
    struct tw_error error;

    limit_strangers(manager, now);

    const int fd = accept4(manager->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE)
            turn_away(manager);
        return;
    }
    struct tw_rc_call *call = tw_rc_call_create(manager, fd, TW_RC_AWAITS_HELLO, &error);
    if (call) {
        call->accepted = now;
        ucs_list_add_tail(&manager->strangers, &call->stranger_link);
    }
}
