/* SPDX-License-Identifier: BSD-3-Clause */
/* Preloaded into the arm64 unit tests: the system calls that QEMU lacks or gets wrong. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define HOST_PAGE 4096

/*
 * QEMU maps a program at the program's own addresses, so /proc/PID/mem can stand in for
 * process_vm_readv and process_vm_writev. Tagwire names one remote range in a call.
 */
static ssize_t transfer(bool writes, pid_t pid, const struct iovec *local, int local_count,
                        const struct iovec *remote)
{
    struct iovec cut[local_count + 1];
    size_t left = remote->iov_len;
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/mem", pid);

    const int fd = open(path, O_RDWR | O_CLOEXEC);

    if (fd < 0) {
        errno = errno == EACCES ? EPERM : ESRCH;
        return -1;
    }
    for (int i = 0; i < local_count; i++) {
        cut[i] = local[i];
        cut[i].iov_len = local[i].iov_len < left ? local[i].iov_len : left;
        left -= cut[i].iov_len;
    }

    const ssize_t moved =
        (writes ? pwritev : preadv)(fd, cut, local_count, (off_t)remote->iov_base);

    close(fd);
    if (moved > 0 || left == remote->iov_len)
        return moved;
    errno = moved == 0 ? ESRCH : EFAULT; /* a process that has ended reads as empty */
    return -1;
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                         const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    return syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags);
}

ssize_t process_vm_writev(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                          const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    return syscall(SYS_process_vm_writev, pid, lvec, liovcnt, rvec, riovcnt, flags);
}

/*
 * QEMU ignores RLIMIT_AS. Here it bounds System V segments alone. It starts finite, so that an
 * inbox has some 500 lanes: QEMU keeps a record of every page ever mapped, 6 GB for 2,048 senders.
 */
static struct rlimit address_space = {4ul << 30, RLIM_INFINITY};

int getrlimit(__rlimit_resource_t resource, struct rlimit *rlimits)
{
    if (resource != RLIMIT_AS)
        return prlimit(0, resource, NULL, rlimits);
    *rlimits = address_space;
    return 0;
}

int setrlimit(__rlimit_resource_t resource, const struct rlimit *rlimits)
{
    if (resource != RLIMIT_AS)
        return prlimit(0, resource, rlimits, NULL);
    address_space = *rlimits;
    return 0;
}

static bool exceeds_address_space(int segment)
{
    struct shmid_ds status;

    return shmctl(segment, IPC_STAT, &status) == 0 && status.shm_segsz > address_space.rlim_cur;
}

/* UCX's hook for shmat comes here, as do the tests that count cross-process copies. */
long syscall(long sysno, ...)
{
    static long (*next)(long, ...);
    long words[6];
    va_list arguments;

    va_start(arguments, sysno);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if ((sysno == SYS_process_vm_readv || sysno == SYS_process_vm_writev) && words[4] == 1)
        return transfer(sysno == SYS_process_vm_writev, (pid_t)words[0], (void *)words[1],
                        (int)words[2], (void *)words[3]);
    if (sysno == SYS_shmat && exceeds_address_space((int)words[0])) {
        errno = ENOMEM;
        return -1;
    }
    if (!next)
        next = dlsym(RTLD_NEXT, "syscall");
    return next(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* The host's kernel gives a byte for each of its own pages. */
int mincore(void *start, size_t len, unsigned char *vec)
{
    const size_t page = getpagesize(), count = (len + HOST_PAGE - 1) / HOST_PAGE;
    unsigned char *small = calloc(count + 1, 1);
    const int result = (int)syscall(SYS_mincore, start, len, small);

    for (size_t i = 0; i < count; i++) {
        const size_t at = i * HOST_PAGE;

        vec[at / page] = (at % page ? vec[at / page] : 0) | small[i];
    }
    free(small);
    return result;
}

/* It would lock QEMU's own memory too. */
int mlockall(int flags __attribute__((unused)))
{
    errno = EPERM;
    return -1;
}
