/* SPDX-License-Identifier: BSD-3-Clause */
/* Looks for a symbol that may be absent, in a library whose name is not known. */
#pragma once

/* The first definition of NAME in a library that was loaded after the stub, or NULL. */
void *tw_symbol_find(const char *name);

/* For a call that the stub exports but this MPI lacks: says so, and returns an MPI error. */
int tw_symbol_refuse(const char *name);

/* Each use stops searching once it has found the function. */
#define TW_SYMBOL(function)                                                                        \
    ({                                                                                             \
        static void *_Atomic cache;                                                                \
        void *symbol_ = cache;                                                                     \
        if (!symbol_)                                                                              \
            cache = symbol_ = tw_symbol_find(#function);                                           \
        (__typeof__(function) *)symbol_;                                                           \
    })
