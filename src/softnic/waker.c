/* SPDX-License-Identifier: BSD-3-Clause */
/* The descriptor that a sleeping port waits on. */

#include "softnic/waker.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <unistd.h>

/* Stands for the time that hardware spends on retries before it gives a peer up. */
#define TIMER_DELAY (100 * TW_MILLISECOND)

/*
 * Anyone may send to the socket, so a reset takes only so many datagrams. The rest cause an early
 * wake-up.
 */
#define MOST_TAKEN 16

/*
 * Kept open while the process has a waker. Closing it lets a process at its limit of descriptors
 * wake a peer.
 */
static atomic_int spare_fd = -1;
static atomic_uint open_wakers;

static void spare_keep(void)
{
    if (atomic_load(&spare_fd) >= 0)
        return;

    const int fd = open("/", O_PATH | O_CLOEXEC);

    if (fd >= 0 && !atomic_compare_exchange_strong(&spare_fd, &(int){-1}, fd))
        close(fd);
}

static bool spare_release(void)
{
    const int fd = atomic_exchange(&spare_fd, -1);

    return fd >= 0 && close(fd) == 0;
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Returns the length of the address. */
static socklen_t address_init(struct sockaddr_un *address, uint64_t name)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return offsetof(struct sockaddr_un, sun_path) + 1 +
           snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "tagwire-nic-%016" PRIx64,
                    name);
}

static int take_name(struct sn_waker *waker)
{
    struct sockaddr_un address;

    if (getrandom(&waker->name, sizeof(waker->name), 0) != sizeof(waker->name))
        return -1;
    return bind(waker->socket, (struct sockaddr *)&address, address_init(&address, waker->name));
}

static int watch(const struct sn_waker *waker, int fd)
{
    return epoll_ctl(waker->fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

int sn_waker_open(struct sn_waker *waker, struct tw_error *error)
{
    *waker = (struct sn_waker){.fd = epoll_create1(EPOLL_CLOEXEC), .socket = -1, .timer = -1};
    open_wakers++;
    if (waker->fd < 0 || (waker->socket = open_socket()) < 0 || take_name(waker) ||
        (waker->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) < 0 ||
        watch(waker, waker->socket) || watch(waker, waker->timer)) {
        tw_error_set_errno(error, "cannot create the software NIC's wake-up descriptors");
        sn_waker_close(waker);
        return -1;
    }
    spare_keep();
    return 0;
}

void sn_waker_close(struct sn_waker *waker)
{
    close(waker->timer);
    close(waker->socket);
    close(waker->fd);
    if (--open_wakers == 0)
        spare_release();
}

void sn_waker_reset(struct sn_waker *waker, bool with_timer)
{
    struct iovec nothing = {0}; /* QEMU takes no datagram without one */
    struct mmsghdr wake_ups[MOST_TAKEN] = {
        [0 ... MOST_TAKEN - 1] = {.msg_hdr = {.msg_iov = &nothing, .msg_iovlen = 1}}};

    recvmmsg(waker->socket, wake_ups, MOST_TAKEN, 0, NULL);
    if (with_timer || waker->timer_is_set)
        timerfd_settime(waker->timer, 0,
                        &(struct itimerspec){.it_value.tv_nsec = with_timer ? TIMER_DELAY : 0},
                        NULL);
    waker->timer_is_set = with_timer;
}

/*
 * Each wake-up uses a new socket. Unread datagrams count against their sender, so a shared socket
 * would be full after a few hundred peers. On a new one, EAGAIN means that the peer's socket is
 * readable already.
 */
static bool send_wake_up(uint64_t name)
{
    struct sockaddr_un address;
    const int fd = open_socket();

    if (fd < 0)
        return false;
    const bool is_done = sendto(fd, "", 1, MSG_NOSIGNAL, (struct sockaddr *)&address,
                                address_init(&address, name)) == 1 ||
                         errno == EAGAIN;

    close(fd);
    return is_done;
}

bool sn_waker_wake(uint64_t name)
{
    if (send_wake_up(name))
        return true;
    if (errno != EMFILE || !spare_release())
        return false;
    const bool is_done = send_wake_up(name);

    spare_keep();
    return is_done;
}
