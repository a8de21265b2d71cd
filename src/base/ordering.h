/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tells ThreadSanitizer of an order that it cannot see, since another library or a fence makes it.
 * What precedes a release of NAME happens before what follows a later acquire. NAME is any address
 * but that of an atomic or a lock. They compile to nothing in other builds.
 */
#pragma once

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define tw_note_release(name) __tsan_release(name)
#define tw_note_acquire(name) __tsan_acquire(name)
#else
#define tw_note_release(name) ((void)0)
#define tw_note_acquire(name) ((void)0)
#endif
