/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Uses UCX as Open MPI 4 does: opens it late and privately, closes it, and opens it again.
 * Prints a line of component names each time.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <uct/api/uct.h>

#define FIND(library, function) ((__typeof__(function) *)dlsym(library, #function))

static int list_components(void *uct)
{
    uct_component_h *components;
    unsigned count;

    /* The global scope comes first, as it does for a call from a library that needs libuct. */
    __typeof__(uct_query_components) *query =
        FIND(RTLD_DEFAULT, uct_query_components) ?: FIND(uct, uct_query_components);
    if (query(&components, &count) != UCS_OK)
        return -1;

    for (unsigned i = 0; i < count; i++) {
        uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
        if (FIND(uct, uct_component_query)(components[i], &attr) != UCS_OK)
            return -1;
        printf("%s%s", i ? " " : "", attr.name);
    }
    putchar('\n');
    FIND(uct, uct_release_component_list)(components);
    return 0;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *uct = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        if (!uct) {
            fprintf(stderr, "%s\n", dlerror());
            return EXIT_FAILURE;
        }
        if (list_components(uct))
            return EXIT_FAILURE;
        dlclose(uct);
    }
    return EXIT_SUCCESS;
}
