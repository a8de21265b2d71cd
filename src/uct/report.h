/* SPDX-License-Identifier: BSD-3-Clause */
/* Reports failures the way UCX's users expect them. */
#pragma once

#include "base/error.h"

#include <ucs/debug/log_def.h>
#include <ucs/type/status.h>

/* Logs the cause, and returns the nearest status. */
ucs_status_t tw_report_at(ucs_log_level_t level, const struct tw_error *error);

static inline ucs_status_t tw_report(const struct tw_error *error)
{
    return tw_report_at(UCS_LOG_LEVEL_ERROR, error);
}
