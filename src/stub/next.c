/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the functions of the libraries that the stub stands in front of. */
#include "stub/next.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool tw_next_is_ucx(const char *name)
{
    return !strncmp(name, "ucp_", 4) || !strncmp(name, "uct_", 4);
}

void *tw_next_find_from(const struct link_map *map, const char *name)
{
    void *library = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    void *found = library ? dlsym(library, name) : NULL;

    if (library)
        dlclose(library);
    return found;
}

/* RTLD_NEXT cannot see a library that was opened with RTLD_LOCAL, as Python opens its modules. */
static void *search_each_library(const char *name)
{
    struct link_map *map;
    void *found = NULL;
    Dl_info info;

    if (!dladdr1(search_each_library, &info, (void **)&map, RTLD_DL_LINKMAP))
        return NULL;
    while (!found && (map = map->l_next))
        found = tw_next_find_from(map, name);
    return found;
}

void *tw_next_find(const char *name)
{
    static void *_Atomic ucp, *_Atomic uct;
    void *_Atomic *home = !tw_next_is_ucx(name) ? NULL : name[2] == 'p' ? &ucp : &uct;
    Dl_info info;

    if (home && *home)
        return dlsym(*home, name);

    void *found = dlsym(RTLD_NEXT, name) ?: search_each_library(name);

    /* Callers keep the address. This handle keeps the library there if the program closes it. */
    if (found && dladdr(found, &info)) {
        void *library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);

        if (home)
            *home = library;
    }
    return found;
}

int tw_next_refuse(const char *name)
{
    fprintf(stderr, "tagwire: %s was called, but no library has it\n", name);
    return EXIT_FAILURE;
}

/* ASan refuses to follow a preloaded library, which might replace malloc. This one does not. */
TW_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
