/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the function that the stub stands in front of. */
#include "stub/next.h"

#include <dlfcn.h>
#include <stdio.h>

/*
 * RTLD_NEXT cannot see a library that was opened with RTLD_LOCAL; its soname still finds it. The
 * handle is kept, so that the library stays where the result points.
 */
void *tw_next_find(const char *soname, const char *name)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    void *function = dlsym(RTLD_NEXT, name);

    if (!function && library)
        function = dlsym(library, name);
    if (!function)
        fprintf(stderr, "tagwire: %s was called, but %s is not loaded\n", name, soname);
    return function;
}

/* ASan refuses to follow a preloaded library, which might replace malloc. This one does not. */
TW_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
