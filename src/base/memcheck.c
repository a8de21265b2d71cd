/* SPDX-License-Identifier: BSD-3-Clause */
/* The requests to valgrind, which do nothing in a program that runs without it. */

#include "base/memcheck.h"

bool tw_memcheck_runs;

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>

/* Of valgrind's tools, only memcheck answers this. */
__attribute__((constructor)) static void detect(void)
{
    char bits;

    tw_memcheck_runs = VALGRIND_GET_VBITS(&tw_memcheck_runs, &bits, 1) == 1;
}
#else
#define VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(bytes, length) ((void)(bytes), (length))
#define VALGRIND_DISABLE_ERROR_REPORTING
#define VALGRIND_ENABLE_ERROR_REPORTING
#endif

/* Only where addressable, so that memcheck still reports a buffer that was freed too early. */
void tw_memcheck_define(const void *bytes, size_t length)
{
    (void)VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(bytes, length);
}

void tw_memcheck_mute(void)
{
    VALGRIND_DISABLE_ERROR_REPORTING;
}

void tw_memcheck_unmute(void)
{
    VALGRIND_ENABLE_ERROR_REPORTING;
}
