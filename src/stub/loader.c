/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens the real plugin, if it was built for the UCX that this process runs. */
#include "config.h"

#include "stub/loader.h"

#include "stub/launch.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void tw_get_version_fn(unsigned *major, unsigned *minor, unsigned *release);

/* Opens the library called name in the directory of the one that holds symbol. */
static void *open_beside(const void *symbol, const char *name, int mode)
{
    char path[PATH_MAX];
    Dl_info info;

    /* The MTL may be loaded through a link in one of Open MPI's directories. */
    if (!dladdr(symbol, &info) || !realpath(info.dli_fname, path)) {
        fprintf(stderr, "tagwire: cannot tell in which directory to look for %s\n", name);
        return NULL;
    }
    char *file = strrchr(path, '/') + 1;
    snprintf(file, sizeof(path) - (size_t)(file - path), "%s", name);

    void *library = dlopen(path, mode);
    if (!library)
        fprintf(stderr, "tagwire: cannot load %s\n", dlerror());
    return library;
}

static void *find_symbol(void *library, const char *name)
{
    if (!library)
        return NULL;

    void *symbol = dlsym(library, name);
    if (!symbol)
        fprintf(stderr, "tagwire: %s\n", dlerror());
    return symbol;
}

/* Every UCX has the same soname, and only libucp tells its version. */
static bool check_ucx(const void *uct_symbol)
{
    void *ucp = open_beside(uct_symbol, "libucp.so.0", RTLD_LAZY);
    tw_get_version_fn *get_version = find_symbol(ucp, "ucp_get_version");
    unsigned major, minor, release;

    if (!get_version)
        return false;

    get_version(&major, &minor, &release);
    bool has_stats = dlsym(ucp, "ucs_stats_node_alloc") != NULL;
    if (major == 1 && minor == TW_UCX_MINOR && !has_stats)
        return true;

    /* Under `tagwire run`, one rank says this for the whole job. */
    if (getenv(TW_VIA) && !has_stats)
        return false;
    fprintf(stderr,
            "tagwire: built for UCX %s, but this process runs UCX %u.%u.%u%s; "
            "build Tagwire --with-ucx=DIR for the UCX in use\n",
            TW_UCX_VERSION, major, minor, release,
            has_stats ? " with --enable-stats, which is not supported" : "");
    return false;
}

/*
 * No handle is ever closed. That keeps UCX mapped, with the transport on its lists, when the
 * program closes UCX and opens it again, as Open MPI does while it selects components.
 */
const struct tw_plugin *tw_loader_register_plugin(const void *uct_symbol)
{
    if (!check_ucx(uct_symbol))
        return NULL;

    void *plugin = open_beside(tw_loader_register_plugin, "libtagwire_uct.so", RTLD_NOW);
    __typeof__(tw_plugin_register) *register_plugin = find_symbol(plugin, "tw_plugin_register");

    return register_plugin ? register_plugin() : NULL;
}
