/* SPDX-License-Identifier: BSD-3-Clause */
/* The library calls by which a process meets the kernel's uverbs interface. */
#undef _FORTIFY_SOURCE

#include "emu/device.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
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
#define DEVICE_PATH   "/dev/infiniband/uverbs0"
#define DEVICE_NUMBER makedev(231, 192)
#define SYSFS_CLASS   "/sys/class/infiniband"
#define CM_PATH       "/dev/infiniband/rdma_cm"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

/* The definition that this library hides. */
#define NEXT(name)                                                                                 \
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

static int result(int status)
{
    if (!status)
        return 0;
    errno = status;
    return -1;
}

/* Volatile, or the compiler trusts the C library's promise that no caller passes NULL. */
static bool path_starts(const char *volatile path, const char *prefix)
{
    return path && strncmp(path, prefix, strlen(prefix)) == 0;
}

static bool path_is_device(const char *path)
{
    return path_starts(path, DEVICE_PATH) && strcmp(path, DEVICE_PATH) == 0;
}

static bool path_is_attribute(const char *path)
{
    const char *root = getenv("SYSFS_PATH");

    return root && (path_starts(path, root) || path_starts(path, SYSFS_CLASS));
}

/* UCX and libibumad read sysfs without regard to SYSFS_PATH. */
static const char *path_in_tree(const char *path, char moved[PATH_MAX])
{
    if (!path_starts(path, SYSFS_CLASS) || !getenv("SYSFS_PATH"))
        return path;
    snprintf(moved, PATH_MAX, "%s%s", getenv("SYSFS_PATH"), path + strlen("/sys"));
    return moved;
}

static int open_attribute(const char *path, int flags)
{
    const int fd = tw_emu_sysfs_open(path);
    char moved[PATH_MAX];

    return fd >= 0 ? fd : NEXT(open)(path_in_tree(path, moved), flags & ~O_CREAT);
}

/* The mode that follows FLAGS, if they need one. */
#define MODE_AFTER(flags)                                                                          \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, flags);                                                                \
        const mode_t mode =                                                                        \
            (flags)&O_CREAT || ((flags)&O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;   \
        va_end(arguments);                                                                         \
        mode;                                                                                      \
    })

EXPORT int open(const char *path, int flags, ...)
{
    if (path_is_attribute(path))
        return open_attribute(path, flags);
    if (path_starts(path, CM_PATH)) /* at any answer but ENODEV, UCX logs an error */
        return result(tw_emu_refuse_call("open", ENODEV, "the RDMA CM is not modelled"));
    if (!path_is_device(path))
        return NEXT(open)(path, flags, MODE_AFTER(flags));

    int fd;

    return result(tw_emu_device_open(&fd)) ? -1 : fd;
}

EXPORT int openat(int directory, const char *path, int flags, ...)
{
    if (path_is_attribute(path))
        return open_attribute(path, flags);
    return NEXT(openat)(directory, path, flags, MODE_AFTER(flags));
}

EXPORT DIR *opendir(const char *path)
{
    char moved[PATH_MAX];

    return NEXT(opendir)(path_in_tree(path, moved));
}

EXPORT int scandir(const char *path, struct dirent ***entries, int (*filter)(const struct dirent *),
                   int (*compare)(const struct dirent **, const struct dirent **))
{
    char moved[PATH_MAX];

    return NEXT(scandir)(path_in_tree(path, moved), entries, filter, compare);
}

EXPORT int __open_2(const char *path, int flags)
{
    return open(path, flags, 0);
}

EXPORT int close(int fd)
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
    return NEXT(close)(fd);
}

/* If FD is the device file, takes the lock and returns its context. */
static struct tw_emu_context *enter(int fd)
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

static int leave(int status)
{
    tw_emu_unlock();
    return result(status);
}

EXPORT ssize_t write(int fd, const void *buffer, size_t size)
{
    struct tw_emu_context *context = enter(fd);

    if (!context)
        return NEXT(write)(fd, buffer, size);
    return leave(tw_emu_write(context, buffer, size)) ? -1 : (ssize_t)size;
}

/* This also holds for a copy of the descriptor, made by dup or inherited. */
static bool is_device_file(const struct stat *status)
{
    return status->st_nlink == 0 && status->st_size == TW_EMU_FILE_SIZE;
}

static bool is_imported(int fd)
{
    struct stat status;

    return fstatat(fd, "", &status, AT_EMPTY_PATH) == 0 && is_device_file(&status);
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;

    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    struct tw_emu_context *context = (uint32_t)request == RDMA_VERBS_IOCTL ? enter(fd) : NULL;

    if (!context && (uint32_t)request == RDMA_VERBS_IOCTL && is_imported(fd))
        return result(
            tw_emu_refuse_call("ioctl", EOPNOTSUPP, "importing a context is not modelled"));
    if (!context)
        return NEXT(ioctl)(fd, request, argument);
    return leave(tw_emu_ioctl(context, argument));
}

static int describe_device(struct stat *status)
{
    *status = (struct stat){
        .st_mode = S_IFCHR | 0666,
        .st_nlink = 1,
        .st_rdev = DEVICE_NUMBER,
    };
    return 0;
}

EXPORT int stat(const char *path, struct stat *status)
{
    if (path_is_device(path))
        return describe_device(status);
    return fstatat(AT_FDCWD, path, status, 0);
}

EXPORT int fstat(int fd, struct stat *status)
{
    if (enter(fd))
        return leave(describe_device(status));
    if (fd < 0)
        return result(EBADF);
    if (fstatat(fd, "", status, AT_EMPTY_PATH))
        return -1;
    return is_device_file(status) ? describe_device(status) : 0;
}

EXPORT int __xstat(TW_UNUSED int version, const char *path, struct stat *status)
{
    return stat(path, status);
}

EXPORT int __fxstat(TW_UNUSED int version, int fd, struct stat *status)
{
    return fstat(fd, status);
}

EXPORT int access(const char *path, int mode)
{
    return path_is_device(path) ? 0 : NEXT(access)(path, mode);
}

/* libibverbs turns to sysfs only if it cannot ask the real kernel for its devices. */
EXPORT int socket(int domain, int type, int protocol)
{
    if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
        return result(EPROTONOSUPPORT);
    return NEXT(socket)(domain, type, protocol);
}

/* A program that yields is idle, so its thread steps the NIC first. */
EXPORT int sched_yield(void)
{
    return tw_emu_device_assist() ? 0 : NEXT(sched_yield)();
}

/* A rank that spins on a CQ would keep its own NIC, and its peers, from the cores. */
EXPORT unsigned ucp_worker_progress(void *worker)
{
    static __typeof__(ucp_worker_progress) *_Atomic next;

    /* Tagwire's stub may come next. Or an MPI has loaded UCP where RTLD_NEXT does not look. */
    if (!next)
        next = dlsym(RTLD_NEXT, "ucp_worker_progress")
                   ?: dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_progress");

    const unsigned events = next(worker);

    if (!events)
        sched_yield();
    return events;
}

/* On 64-bit systems the large-file calls are the same calls. */
EXPORT int open64(const char *path, int flags, ...) __attribute__((alias("open")));

EXPORT int stat64(const char *path, struct stat64 *status)
{
    return stat(path, (struct stat *)status);
}

EXPORT int fstat64(int fd, struct stat64 *status)
{
    return fstat(fd, (struct stat *)status);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
