/* SPDX-License-Identifier: BSD-3-Clause */
/* The library calls by which a process meets the kernel's uverbs interface. */
#undef _FORTIFY_SOURCE

#include "emu/device.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* libibverbs has the directory compiled in; the sysfs tree gives the name and the numbers. */
#define TW_EMU_DEVICE_PATH   "/dev/infiniband/uverbs0"
#define TW_EMU_DEVICE_NUMBER makedev(231, 192)
#define TW_EMU_SYSFS_CLASS   "/sys/class/infiniband/"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

#define TW_EMU_EXPORT __attribute__((visibility("default")))

/* The definition that this library hides. */
#define TW_EMU_NEXT(name)                                                                          \
    ({                                                                                             \
        static __typeof__(name) *_Atomic next;                                                     \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #name);                                                        \
        (__typeof__(name) *)next;                                                                  \
    })

/* Programs built against a C library before 2.33 call these for stat and fstat. */
int __xstat(int version, const char *path, struct stat *status);
int __fxstat(int version, int fd, struct stat *status);
int __open_2(const char *path, int flags);
unsigned ucp_worker_progress(void *worker);

static int tw_emu_result(int status)
{
    if (!status)
        return 0;
    errno = status;
    return -1;
}

/* Volatile, or the compiler trusts the C library's promise that no caller passes NULL. */
static bool tw_emu_path_starts(const char *volatile path, const char *prefix)
{
    return path && strncmp(path, prefix, strlen(prefix)) == 0;
}

static bool tw_emu_path_is_device(const char *path)
{
    return tw_emu_path_starts(path, TW_EMU_DEVICE_PATH) && strcmp(path, TW_EMU_DEVICE_PATH) == 0;
}

/* UCX reads a few of the device's attributes without regard to SYSFS_PATH. */
static int tw_emu_open_attribute(const char *path, int flags)
{
    const char *root = getenv("SYSFS_PATH");
    char *moved;

    if (!root || asprintf(&moved, "%s%s", root, path + strlen("/sys")) < 0)
        return tw_emu_result(ENOENT);

    const int fd = openat(AT_FDCWD, moved, flags & ~O_CREAT);

    free(moved);
    return fd;
}

TW_EMU_EXPORT int open(const char *path, int flags, ...)
{
    mode_t mode = 0;

    if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE) {
        va_list arguments;

        va_start(arguments, flags);
        mode = va_arg(arguments, mode_t);
        va_end(arguments);
    }
    if (tw_emu_path_starts(path, TW_EMU_SYSFS_CLASS))
        return tw_emu_open_attribute(path, flags);
    if (!tw_emu_path_is_device(path))
        return TW_EMU_NEXT(open)(path, flags, mode);

    int fd;

    return tw_emu_result(tw_emu_device_open(&fd)) ? -1 : fd;
}

TW_EMU_EXPORT int __open_2(const char *path, int flags)
{
    return open(path, flags, 0);
}

TW_EMU_EXPORT int close(int fd)
{
    if (tw_emu_file_is_ours(fd)) {
        tw_emu_lock();

        struct tw_emu_object *file = tw_emu_file_find(fd);

        if (file) {
            tw_emu_file_forget(file);
            file->orphan = true;
            if (!file->holders)
                tw_emu_object_destroy(file);
        }
        tw_emu_unlock();
    }
    return TW_EMU_NEXT(close)(fd);
}

/* If FD is the device file, takes the lock and returns its context. */
static struct tw_emu_context *tw_emu_enter(int fd)
{
    if (!tw_emu_file_is_ours(fd))
        return NULL;
    tw_emu_lock();

    struct tw_emu_object *file = tw_emu_file_find(fd);

    if (file && file->type == TW_EMU_CONTEXT)
        return (struct tw_emu_context *)file;
    tw_emu_unlock();
    return NULL;
}

static int tw_emu_leave(int status)
{
    tw_emu_unlock();
    return tw_emu_result(status);
}

TW_EMU_EXPORT ssize_t write(int fd, const void *buffer, size_t size)
{
    struct tw_emu_context *context = tw_emu_enter(fd);

    if (!context)
        return TW_EMU_NEXT(write)(fd, buffer, size);
    return tw_emu_leave(tw_emu_write(context, buffer, size)) ? -1 : (ssize_t)size;
}

TW_EMU_EXPORT int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;

    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    struct tw_emu_context *context =
        (uint32_t)request == RDMA_VERBS_IOCTL ? tw_emu_enter(fd) : NULL;

    if (!context)
        return TW_EMU_NEXT(ioctl)(fd, request, argument);
    return tw_emu_leave(tw_emu_ioctl(context, argument));
}

static int tw_emu_describe_device(struct stat *status)
{
    *status = (struct stat){
        .st_mode = S_IFCHR | 0666,
        .st_nlink = 1,
        .st_rdev = TW_EMU_DEVICE_NUMBER,
    };
    return 0;
}

TW_EMU_EXPORT int stat(const char *path, struct stat *status)
{
    if (tw_emu_path_is_device(path))
        return tw_emu_describe_device(status);
    return fstatat(AT_FDCWD, path, status, 0);
}

TW_EMU_EXPORT int fstat(int fd, struct stat *status)
{
    if (tw_emu_enter(fd))
        return tw_emu_leave(tw_emu_describe_device(status));
    return fd < 0 ? tw_emu_result(EBADF) : fstatat(fd, "", status, AT_EMPTY_PATH);
}

TW_EMU_EXPORT int __xstat(TW_UNUSED int version, const char *path, struct stat *status)
{
    return stat(path, status);
}

TW_EMU_EXPORT int __fxstat(TW_UNUSED int version, int fd, struct stat *status)
{
    return fstat(fd, status);
}

TW_EMU_EXPORT int access(const char *path, int mode)
{
    return tw_emu_path_is_device(path) ? 0 : TW_EMU_NEXT(access)(path, mode);
}

/* libibverbs turns to sysfs only if it cannot ask the real kernel for its devices. */
TW_EMU_EXPORT int socket(int domain, int type, int protocol)
{
    if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
        return tw_emu_result(EPROTONOSUPPORT);
    return TW_EMU_NEXT(socket)(domain, type, protocol);
}

/* A program that has time to give away gives it to its NIC first. */
TW_EMU_EXPORT int sched_yield(void)
{
    return tw_emu_device_assist() ? 0 : TW_EMU_NEXT(sched_yield)();
}

/* A rank that spins on a CQ would keep its own NIC, and its peers, from the cores. */
TW_EMU_EXPORT unsigned ucp_worker_progress(void *worker)
{
    static __typeof__(ucp_worker_progress) *_Atomic next;

    /* An MPI library may have loaded UCP where RTLD_NEXT does not look. */
    if (!next)
        next = dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_progress");

    const unsigned events = next(worker);

    if (!events)
        sched_yield();
    return events;
}

/* On 64-bit systems the large-file calls are the same calls. */
TW_EMU_EXPORT int open64(const char *path, int flags, ...) __attribute__((alias("open")));

TW_EMU_EXPORT int stat64(const char *path, struct stat64 *status)
{
    return stat(path, (struct stat *)status);
}

TW_EMU_EXPORT int fstat64(int fd, struct stat64 *status)
{
    return fstat(fd, (struct stat *)status);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
