/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the failure of a verb into a cause that the user can act on. */
#pragma once

#include "base/error.h"

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For the verbs that return an errno value, or -1 with errno set: leaves the cause in errno. */
static inline bool tw_verbs_failed(int result)
{
    if (result > 0)
        errno = result;
    return result != 0;
}

/* In bytes; SIZE_MAX if none applies to this process. */
size_t tw_locked_memory_limit(void);

/* As tw_error_set_errno, for a step that pins memory: names the limit where that is the cause. */
void tw_error_set_pinning(struct tw_error *error, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));

#define tw_fail_pinning(...) (tw_error_set_pinning(__VA_ARGS__), -1)
