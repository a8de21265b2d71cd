/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The stub is the library that `tagwire run` preloads. It stands in front of a few calls of UCX
 * and MPI, and links neither. It may use src/base and the plugin's way in, uct/plugin.h.
 *
 * This header finds the function that the stub stands in front of.
 */
#pragma once

#define TW_EXPORT __attribute__((visibility("default")))

/* NULL, after a line that says why, if no library has the function. Each use searches once. */
#define TW_NEXT(soname, function)                                                                  \
    ({                                                                                             \
        static void *_Atomic found;                                                                \
        void *next_ = found;                                                                       \
        if (!next_)                                                                                \
            found = next_ = tw_next_find(soname, #function);                                       \
        (__typeof__(function) *)next_;                                                             \
    })

#define TW_NEXT_UCP(function) TW_NEXT("libucp.so.0", function)
#define TW_NEXT_UCT(function) TW_NEXT("libuct.so.0", function)

void *tw_next_find(const char *soname, const char *name);
