/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * setup [DEVICE]: fails each allocation and system call of a job's set-up in turn, on either
 * thread. setup DEVICE once: fails none, and leaves that to the emulator. Both print what came of
 * each run.
 *
 * The linker sends the calls of Tagwire's own code, and no others, to the wrappers here.
 */

#include "rig.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <ucs/async/async_fwd.h>
#include <unistd.h>

#define MAX_HELD 256

static atomic_uint calls;
static atomic_uint failing_call;
static void *_Atomic held[MAX_HELD]; /* allocations and mappings */

static bool fails(void)
{
    if (++calls != failing_call)
        return false;
    errno = ENOMEM;
    return true;
}

static bool replace(void *old, void *new)
{
    for (size_t i = 0; i < MAX_HELD; i++)
        if (atomic_compare_exchange_strong(&held[i], &(void *){old}, new))
            return true;
    return false;
}

static void *hold(void *memory)
{
    assert_true(!memory || memory == MAP_FAILED || replace(NULL, memory));
    return memory;
}

/* The linker thinks that the shared libraries use the wrappers too, though they never do. */
#pragma GCC visibility push(default)

#define WRAP(type, name, parameters, failure, result)                                              \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return fails() ? (failure) : (result);                                                     \
    }

/* clang-format off */
WRAP(void *, malloc, (size_t size), NULL, hold(__real_malloc(size)))
WRAP(void *, calloc, (size_t count, size_t size), NULL, hold(__real_calloc(count, size)))
WRAP(void *, memalign, (size_t unit, size_t size), NULL, hold(__real_memalign(unit, size)))
WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int fd, off_t offset), MAP_FAILED,
     hold(__real_mmap(at, size, access, flags, fd, offset)))
WRAP(int, shmget, (key_t key, size_t size, int flags), -1, __real_shmget(key, size, flags))
WRAP(void *, shmat, (int id, const void *at, int flags), MAP_FAILED,
     hold(__real_shmat(id, at, flags)))
WRAP(int, socket, (int domain, int type, int protocol), -1, __real_socket(domain, type, protocol))
WRAP(int, bind, (int fd, const void *name, socklen_t size), -1, __real_bind(fd, name, size))
WRAP(int, listen, (int fd, int backlog), -1, __real_listen(fd, backlog))
WRAP(int, connect, (int fd, const void *name, socklen_t size), -1, __real_connect(fd, name, size))
WRAP(int, accept4, (int fd, void *name, void *size, int flags), -1,
     __real_accept4(fd, name, size, flags))
WRAP(ssize_t, send, (int fd, const void *data, size_t size, int flags), -1,
     __real_send(fd, data, size, flags))
WRAP(ssize_t, getrandom, (void *to, size_t size, unsigned flags), -1,
     __real_getrandom(to, size, flags))
WRAP(int, eventfd, (unsigned count, int flags), -1, __real_eventfd(count, flags))
WRAP(int, epoll_create1, (int flags), -1, __real_epoll_create1(flags))
WRAP(int, epoll_ctl, (int set, int operation, int fd, void *event), -1,
     __real_epoll_ctl(set, operation, fd, event))
WRAP(ucs_status_t, ucs_async_set_event_handler,
     (ucs_async_mode_t mode, int fd, ucs_event_set_types_t events, ucs_async_event_cb_t callback,
      void *argument, void *async), UCS_ERR_NO_MEMORY,
     __real_ucs_async_set_event_handler(mode, fd, events, callback, argument, async))
/* clang-format on */

void __real_free(void *memory);
void __wrap_free(void *memory);
int __real_munmap(void *memory, size_t size);
int __wrap_munmap(void *memory, size_t size);
int __real_shmdt(void *memory);
int __wrap_shmdt(void *memory);
int __real_close(int fd);
int __wrap_close(int fd);

void __wrap_free(void *memory)
{
    assert_true(!memory || replace(memory, NULL));
    __real_free(memory);
}

/* A software NIC's segment is unmapped in pieces, of which only the first is held. */
int __wrap_munmap(void *memory, size_t size)
{
    assert_true(replace(memory, NULL) || msync(memory, size, MS_ASYNC) == 0);
    return __real_munmap(memory, size);
}

int __wrap_shmdt(void *memory)
{
    assert_true(replace(memory, NULL));
    return __real_shmdt(memory);
}

int __wrap_close(int fd)
{
    assert_true(fd == -1 || __real_close(fd) == 0);
    return 0;
}

#pragma GCC visibility pop

static bool deliver(struct node *from, struct node *to)
{
    const uint64_t received = to->received;
    const unsigned failures = from->failures;
    struct tw_endpoint endpoint;

    if (!node_connect(from, to, &endpoint))
        return false;
    endpoint_send(&endpoint, received, 8);
    rig_wait(to->received > received || from->failures > failures ||
             (tw_endpoint_check(&endpoint), false));
    tw_endpoint_close(&endpoint);
    if (to->received == received)
        tw_error_set(&rig.error, EIO, "%s", rig.logged);
    return to->received > received;
}

/* A connection that has failed once must work the next time. */
static bool run_job(void)
{
    static struct node a, b;

    if (!rig_open_device() || !node_open(&a) || !node_open(&b))
        return false;
    if (deliver(&a, &b) && deliver(&a, &a))
        return true;
    assert_true(deliver(&a, &b) && deliver(&a, &a));
    return false;
}

static bool run(unsigned failing, bool device_may_fail)
{
    rig_reset();
    calls = 0;
    failing_call = failing;

    const bool succeeded = run_job();
    const bool has_failed_one = failing != 0 && calls >= failing;

    failing_call = 0;
    printf("%s%s\n", succeeded ? "sent" : "cause: ", succeeded ? "" : rig.error.text);
    assert_true(succeeded || ((has_failed_one || device_may_fail) && rig.error.text[0]));
    rig_close_device();
    for (size_t i = 0; i < MAX_HELD; i++)
        assert_null(held[i]);
    return has_failed_one;
}

int main(int argc, char **argv)
{
    setenv("CMOCKA_TEST_ABORT", "1", true); /* which also prints the failed assertion */
    setlinebuf(stdout);
    if (argc > 1)
        rig.device_name = argv[1];
    run(0, argc > 2);
    if (argc > 2)
        return 0;

    /* The libraries keep some descriptors from their first use on. */
    const unsigned descriptors = count_descriptors();
    unsigned failing = 1;

    for (; run(failing, false); failing++)
        assert_int_equal(count_descriptors(), descriptors);
    assert_true(failing > 40);
    return 0;
}
