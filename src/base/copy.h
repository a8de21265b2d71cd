/* SPDX-License-Identifier: BSD-3-Clause */
/* A memcpy that makes no call for the few bytes of a small message. */
#pragma once

#include "base/compiler.h"

#include <string.h>

TW_INLINE void tw_copy(void *to, const void *from, size_t length)
{
    char *out = to;
    const char *in = from;

    if (length > 64) {
        memcpy(out, in, length);
    } else if (length >= 8) {
        /* Word by word: a wider load could not be forwarded from the stores that just wrote it. */
        for (size_t at = 0; at + 8 < length; at += 8) {
            memcpy(out + at, in + at, 8);
            __asm__("" : "+r"(at)); /* or the compiler turns the loop back into a call */
        }
        memcpy(out + length - 8, in + length - 8, 8);
    } else if (length >= 4) {
        memcpy(out, in, 4);
        memcpy(out + length - 4, in + length - 4, 4);
    } else if (length > 0) {
        out[0] = in[0];
        out[length / 2] = in[length / 2];
        out[length - 1] = in[length - 1];
    }
}
