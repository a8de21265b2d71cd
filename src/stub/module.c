/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libuct_tagwire.so.0, which UCX 1.22 finds in UCX_PLUGIN_PATH. It loads the plugin with no stub.
 */
#include "stub/loader.h"

#include <dlfcn.h>

__attribute__((visibility("default"))) ucs_status_t ucs_module_global_init(void);

/* It never fails: UCX would say nothing, and the loader has named the cause. */
ucs_status_t ucs_module_global_init(void)
{
    void *uct = dlopen("libuct.so.0", RTLD_LAZY | RTLD_NOLOAD);

    /* A preloaded stub decides for itself whether to load the plugin. */
    if (!uct || dlopen("libtagwire.so", RTLD_LAZY | RTLD_NOLOAD))
        return UCS_OK;

    const struct tw_plugin *plugin = tw_loader_register_plugin(dlsym(uct, "uct_md_open"));

    if (plugin)
        plugin->stand_alone();
    return UCS_OK;
}
