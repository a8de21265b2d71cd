/* SPDX-License-Identifier: BSD-3-Clause */
/* A memcpy that makes no call for the few bytes of a small message. */
#pragma once

#include "base/compiler.h"

#include <endian.h>
#include <string.h>

/*
 * For words that have just been stored one by one: a wider load would stall until they are written.
 */
TW_INLINE void tw_copy_words(void *to, const void *from, size_t count)
{
#pragma GCC unroll 6
    for (size_t i = 0; i < count; i++) {
        uint64_t word;

        memcpy(&word, (const char *)from + 8 * i, sizeof(word));
        __asm__("" : "+r"(word)); /* or the compiler joins them again */
        memcpy((char *)to + 8 * i, &word, sizeof(word));
    }
}

/* Loads a word that has just been stored in fields of two bytes or more, with no such stall. */
TW_INLINE uint64_t tw_load_fields(const void *from)
{
    uint64_t word = 0;

#pragma GCC unroll 4
    for (size_t at = 0; at < sizeof(word); at += sizeof(uint16_t)) {
        uint16_t part;

        memcpy(&part, (const char *)from + at, sizeof(part));
        __asm__("" : "+r"(part));
        word |= (uint64_t)le16toh(part) << 8 * at;
    }
    return htole64(word);
}

#define TW_FEW_BYTES 32

/* At most TW_FEW_BYTES. */
TW_INLINE void tw_copy_few(void *to, const void *from, size_t length)
{
    char *out = to;
    const char *in = from;

    if (tw_likely(length >= 8)) {
        memcpy(out, in, 8);
        if (length > 16) {
            memcpy(out + 8, in + 8, 8);
            memcpy(out + length - 16, in + length - 16, 8);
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

/* Writes a whole word for under 8 bytes: a load of that word would stall behind smaller stores. */
TW_INLINE void tw_copy_into_word(void *to, const void *from, size_t length)
{
    const uint8_t *in = from;
    uint64_t word = 0;

    if (length >= 4) {
        uint32_t first, last;

        memcpy(&first, in, 4);
        memcpy(&last, in + length - 4, 4);
        word = le32toh(first) | (uint64_t)le32toh(last) << 8 * (length - 4);
    } else if (length > 0) {
        word = in[0] | in[length / 2] << 8 * (length / 2) | in[length - 1] << 8 * (length - 1);
    }
    word = htole64(word);
    memcpy(to, &word, sizeof(word));
}

TW_INLINE void tw_copy(void *to, const void *from, size_t length)
{
    /* A request to oneself may name overlapping ranges. */
    if (length > TW_FEW_BYTES)
        memmove(to, from, length);
    else
        tw_copy_few(to, from, length);
}
