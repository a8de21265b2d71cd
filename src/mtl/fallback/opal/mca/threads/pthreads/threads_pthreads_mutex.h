/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Open MPI 5.0.7 leaves the headers of this directory out when it installs the others. These give
 * what the installed ones need of them, and come last in the search path.
 */
#pragma once

#include <pthread.h>

typedef pthread_mutex_t opal_thread_internal_mutex_t;
typedef pthread_cond_t opal_thread_internal_cond_t;

/* Open MPI's inline code asks for no recursive mutex. */
#define opal_thread_internal_mutex_init(mutex, recursive) pthread_mutex_init(mutex, NULL)
#define opal_thread_internal_mutex_lock                   pthread_mutex_lock
#define opal_thread_internal_mutex_trylock                pthread_mutex_trylock
#define opal_thread_internal_mutex_unlock                 pthread_mutex_unlock
#define opal_thread_internal_mutex_destroy                pthread_mutex_destroy
#define opal_thread_internal_cond_init(cond)              pthread_cond_init(cond, NULL)
#define opal_thread_internal_cond_signal                  pthread_cond_signal
#define opal_thread_internal_cond_destroy                 pthread_cond_destroy
