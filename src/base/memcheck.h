/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells valgrind's memcheck of writes that it cannot see: another process's, or a NIC's. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* Always false in a build without valgrind's headers. */
extern bool tw_memcheck_runs __attribute__((visibility("hidden")));

void tw_memcheck_define(const void *bytes, size_t length);

/* Between these, bytes that the program never set, such as padding, may be passed on unreported. */
void tw_memcheck_mute(void);
void tw_memcheck_unmute(void);

TW_INLINE void tw_note_written(const void *bytes, size_t length)
{
    if (tw_unlikely(tw_memcheck_runs))
        tw_memcheck_define(bytes, length);
}
