/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An x86 string move overwrites whole cache lines without first fetching them from the core that
 * read them last. memcpy does not know that another core has them, and in glibc 2.41 it never
 * uses that instruction on AMD's CPUs. Between distant cores it then takes twice as long.
 */

#include "softnic/copy.h"

#include "base/memcheck.h"
#include "softnic/layout.h"

/* The sanitizers would not see these copies. */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#include <cpuid.h>
#include <emmintrin.h>

#define CPUID_FAST_STRING_MOVES (1 << 9)

static bool has_fast_string_moves;

__attribute__((constructor)) static void detect(void)
{
    unsigned features, other;

    has_fast_string_moves = __get_cpuid_count(7, 0, &other, &features, &other, &other) &&
                            (features & CPUID_FAST_STRING_MOVES);
}

/*
 * Some CPUs crawl when the destination's place in its page is 1 to 63 bytes above the source's. A
 * copy that is longer than any piece of shared memory may do better to go past the caches.
 */
static bool suits_string_move(uintptr_t distance, size_t length)
{
    return has_fast_string_moves && !tw_memcheck_runs && length <= SN_STAGING_SIZE &&
           distance >= length && (distance - 1) % SN_PAGE >= TW_CACHE_LINE - 1;
}

void sn_copy_long(void *to, const void *from, size_t length)
{
    if (suits_string_move((uintptr_t)to - (uintptr_t)from, length))
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(length) : : "memory");
    else
        memmove(to, from, length);
}

/* Main memory takes only whole lines without reading them first, so the two ends are cached. */
void sn_copy_uncached(void *to, const void *from, size_t length)
{
    const size_t start = tw_min(-(uintptr_t)to % TW_CACHE_LINE, length);
    const size_t end = length - (length - start) % TW_CACHE_LINE;
    char *out = to;
    const char *in = from;

    tw_copy(out, in, start);
    tw_copy(out + end, in + end, length - end);
    for (size_t line = start; line < end; line += TW_CACHE_LINE)
#pragma GCC unroll 4
        for (size_t at = 0; at < TW_CACHE_LINE; at += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(out + line + at),
                             _mm_loadu_si128((const __m128i *)(in + line + at)));
    _mm_sfence();
}
#else
void sn_copy_long(void *to, const void *from, size_t length)
{
    memmove(to, from, length);
}

void sn_copy_uncached(void *to, const void *from, size_t length)
{
    memcpy(to, from, length);
}
#endif
