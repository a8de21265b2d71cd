/* SPDX-License-Identifier: BSD-3-Clause */
/* Filters UCX's log. */
#include "stub/leftovers.h"

#include "base/compiler.h"
#include "stub/next.h"

#include <stdatomic.h>
#include <string.h>
#include <ucs/debug/log_def.h>

static ucs_log_func_rc_t filter(TW_UNUSED const char *file, TW_UNUSED unsigned line,
                                TW_UNUSED const char *function, TW_UNUSED ucs_log_level_t level,
                                TW_UNUSED const ucs_log_component_config_t *component,
                                const char *format, TW_UNUSED va_list arguments)
{
    return strstr(format, "was not matched") || strstr(format, "was not returned to mpool") ||
                   strstr(format, "regions remained on lru list")
               ? UCS_LOG_FUNC_RC_STOP
               : UCS_LOG_FUNC_RC_CONTINUE;
}

void tw_leftovers_hush(void)
{
    static atomic_bool is_hushed;

    if (!atomic_exchange(&is_hushed, true))
        TW_NEXT(ucs_log_push_handler)(filter);
}
