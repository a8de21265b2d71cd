/* SPDX-License-Identifier: BSD-3-Clause */
/* The stub's part in UCT: it adds the plugin, and shows it the ifaces of other transports. */
#include "stub/uct.h"

#include "stub/copies.h"
#include "stub/launch.h"
#include "stub/loader.h"
#include "stub/next.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static const struct tw_plugin *plugin;
static atomic_bool guards_lists;

static void load_plugin(void)
{
    const void *uct_symbol = TW_NEXT(uct_query_components);

    plugin = uct_symbol && !tw_launch_has_no_device(environ) ? tw_loader_register_plugin(uct_symbol)
                                                             : NULL;
}

const struct tw_plugin *tw_stub_plugin(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_plugin);
    return plugin;
}

void tw_stub_guard_lists(void)
{
    guards_lists = true;
}

/* Every user of UCT, UCP included, learns of the transports through this call. */
TW_EXPORT ucs_status_t uct_query_components(uct_component_h **components_p,
                                            unsigned *num_components_p)
{
    __typeof__(uct_query_components) *next = TW_NEXT(uct_query_components);
    __typeof__(uct_query_components) *other = TW_OTHER_COPY(uct_query_components);

    if (other) {
        const ucs_status_t status = other(components_p, num_components_p);

        tw_copies_separate(); /* for the modules that it has just loaded */
        return status;
    }
    if (!next) {
        tw_next_refuse(__func__);
        return UCS_ERR_UNSUPPORTED;
    }
    tw_stub_plugin();
    return next(components_p, num_components_p);
}

TW_EXPORT ucs_status_t uct_iface_open(uct_md_h md, uct_worker_h worker,
                                      const uct_iface_params_t *params,
                                      const uct_iface_config_t *config, uct_iface_h *iface_p)
{
    const ucs_status_t status = TW_NEXT(uct_iface_open)(md, worker, params, config, iface_p);

    /* With no worker it is a placeholder, which UCX 1.22 makes for a connecting endpoint. */
    return status == UCS_OK && worker && guards_lists ? plugin->guard_list(worker, *iface_p)
                                                      : status;
}
