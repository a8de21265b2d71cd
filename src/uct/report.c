/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns a tw_error into a UCS log line and a status. */

#include "uct/report.h"

#include <errno.h>

static ucs_status_t status_of(int code)
{
    switch (code) {
    case EINVAL:
    case ERANGE:
        return UCS_ERR_INVALID_PARAM;
    case ENOMEM:
        return UCS_ERR_NO_MEMORY;
    case ENODEV:
        return UCS_ERR_NO_DEVICE;
    case EOPNOTSUPP:
        return UCS_ERR_UNSUPPORTED;
    case EHOSTUNREACH:
        return UCS_ERR_UNREACHABLE;
    default:
        return UCS_ERR_IO_ERROR;
    }
}

ucs_status_t tw_report_at(ucs_log_level_t level, const struct tw_error *error)
{
    ucs_log(level, "tagwire: %s", error->text);
    return status_of(error->code);
}
