/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps a second copy of UCX, such as a Python wheel brings, away from the stub.
 *
 * The stub's functions come before those of every copy, but can pass calls on to only one. So the
 * calls with which a user of UCX starts look at their caller. If it belongs to another copy, every
 * library that uses such a copy is bound to it directly, and does not reach the stub again.
 */
#pragma once

/*
 * The function NAME of the copy that the code at CALLER uses, or NULL if that is the stub's copy.
 */
void *tw_copies_find_other(const char *name, const void *caller);

/* Binds each library that is loaded by now, and uses another copy, to that copy. */
void tw_copies_separate(void);

/* For an exported function, about its own caller. */
#define TW_OTHER_COPY(function)                                                                    \
    ((__typeof__(function) *)tw_copies_find_other(#function, __builtin_return_address(0)))
