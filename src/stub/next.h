/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The stub is the library that `tagwire run` preloads. It stands in front of a few calls of UCX,
 * MPI and the C library, to load the plugin, to reach the front, and to say when a job cannot be on
 * Tagwire. It links neither UCX nor MPI. It may use src/base, src/front and uct/plugin.h.
 *
 * This header finds the functions of those libraries.
 */
#pragma once

#include <stdbool.h>

#define TW_EXPORT __attribute__((visibility("default")))

struct link_map;

/* Whether NAME is one of UCP's or UCT's. */
bool tw_next_is_ucx(const char *name);

/* The definition of NAME in a library or in those that it needs, or NULL. */
void *tw_next_find_from(const struct link_map *map, const char *name);

/*
 * The first definition of NAME in a library that was loaded after the stub, or NULL. All of UCP's
 * come from one library, as do all of UCT's, whichever other copies are loaded later.
 */
void *tw_next_find(const char *name);

/* The same, with the function's type. Each use stops searching once it has found the function. */
#define TW_NEXT(function)                                                                          \
    ({                                                                                             \
        static void *_Atomic cache;                                                                \
        void *next_ = cache;                                                                       \
        if (!next_)                                                                                \
            cache = next_ = tw_next_find(#function);                                               \
        (__typeof__(function) *)next_;                                                             \
    })

/* For a call that the stub exports but no library has: says so, and returns an MPI error. */
int tw_next_refuse(const char *name);
