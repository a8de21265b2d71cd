/* SPDX-License-Identifier: BSD-3-Clause */
/* Looks for a symbol that may be absent, in a library whose name is not known. */
#include "stub/symbol.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

/* RTLD_NEXT cannot see a library that was opened with RTLD_LOCAL, as Python opens its modules. */
void *tw_symbol_find(const char *name)
{
    void *found = dlsym(RTLD_NEXT, name);
    struct link_map *map;
    Dl_info info;

    if (found || !dladdr1(tw_symbol_find, &info, (void **)&map, RTLD_DL_LINKMAP))
        return found;
    while (!found && (map = map->l_next)) {
        void *library = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);

        if (library) {
            found = dlsym(library, name);
            dlclose(library);
        }
    }
    return found;
}

int tw_symbol_refuse(const char *name)
{
    fprintf(stderr, "tagwire: %s was called, but no library has it\n", name);
    return EXIT_FAILURE;
}
