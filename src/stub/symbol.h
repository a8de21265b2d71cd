/* SPDX-License-Identifier: BSD-3-Clause */
/* Looks for a symbol that may be absent, in a library whose name is not known. */
#pragma once

/* The first definition of NAME in a library that was loaded after the stub, or NULL. */
void *tw_symbol_find(const char *name);

#define TW_SYMBOL(function) ((__typeof__(function) *)tw_symbol_find(#function))
