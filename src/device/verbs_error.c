/* SPDX-License-Identifier: BSD-3-Clause */
/* Recognises a locked-memory limit that is too low. */

#include "device/verbs_error.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>

size_t tw_locked_memory_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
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
