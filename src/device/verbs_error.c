/* SPDX-License-Identifier: BSD-3-Clause */
/* Recognises a locked-memory limit that is too low. */

#include "device/verbs_error.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/*
 * CAP_IPC_LOCK lifts the limit, unless it was gained in a user namespace. The kernel applies the
 * same rule to pinning and to locking, so this tries to lock an inaccessible range, which is free.
 */
static bool may_lock(size_t size)
{
    void *range = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

    return range != MAP_FAILED && munmap(range, size) == 0;
}

size_t tw_locked_memory_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY ||
        may_lock(limit.rlim_cur + getpagesize()))
        return SIZE_MAX;
    return limit.rlim_cur;
}

void tw_error_set_pinning(struct tw_error *error, const char *format, ...)
{
    const int code = errno;
    const size_t limit = tw_locked_memory_limit();
    char what[sizeof(error->text)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(what, sizeof(what), format, arguments);
    va_end(arguments);

    /* The kernel answers ENOMEM past the limit, and EPERM where the limit is 0. */
    errno = code;
    if ((code == ENOMEM && limit != SIZE_MAX) || (code == EPERM && limit == 0))
        tw_error_set(error, ENOMEM,
                     "%s: the locked-memory limit of %zu KiB is too low; raise it "
                     "(ulimit -l unlimited, or memlock in limits.conf)",
                     what, limit / 1024);
    else
        tw_error_set_errno(error, "%s", what);
}
