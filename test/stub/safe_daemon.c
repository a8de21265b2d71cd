/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Preloaded into the daemons of Open MPI 5, to keep two faults of theirs out of a test. Both are in
 * PRRTE 3.0's connect_release, which runs when jobs on two hosts connect. Whether they crash the
 * daemon depends on its heap, with or without Tagwire.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#define PMIX_ERR_NOT_FOUND (-46)

int PMIx_Get(const void *proc, const char *key, const void *info, size_t count, void **value);
void *PMIx_Info_create(size_t count);

/* The ranks inherit the preload from `prterun` or `prted`. */
static bool is_daemon(void)
{
    return !strncmp(program_invocation_short_name, "prte", strlen("prte"));
}

/* It misreads the list of all keys of a rank. Without that, ranks fetch the keys that they need. */
int PMIx_Get(const void *proc, const char *key, const void *info, size_t count, void **value)
{
    __typeof__(PMIx_Get) *next = dlsym(RTLD_NEXT, "PMIx_Get");

    return !key && is_daemon() ? PMIX_ERR_NOT_FOUND : next(proc, key, info, count, value);
}

/* It clears the second element of an array of one. */
void *PMIx_Info_create(size_t count)
{
    __typeof__(PMIx_Info_create) *next = dlsym(RTLD_NEXT, "PMIx_Info_create");

    return next(count == 1 && is_daemon() ? 2 : count);
}
