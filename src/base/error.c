/* SPDX-License-Identifier: BSD-3-Clause */
/* Formats the cause of a failure. */

#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tw_error_set(struct tw_error *error, int code, const char *format, ...)
{
    va_list arguments;

    error->code = code;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof(error->text), format, arguments);
    va_end(arguments);
}

void tw_error_set_errno(struct tw_error *error, const char *format, ...)
{
    int code = errno;
    char what[sizeof(error->text)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(what, sizeof(what), format, arguments);
    va_end(arguments);
    tw_error_set(error, code, "%s: %s", what, strerror(code));
}
