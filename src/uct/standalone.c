/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps UCP's results right where UCX has loaded the plugin by itself, with no stub. */

#include "uct/standalone.h"

#include "uct/iface.h"
#include "uct/list_guard.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct watched {
    const struct watched *next;
    uct_component_h component;
    struct uct_tl original;
};

/* It only grows, at its head. */
static const struct watched *_Atomic transports;

/* UCP keeps a receive that is refused, and matches it itself. */
static ucs_status_t post_if_exact(uct_iface_h iface, uct_tag_t tag, uct_tag_t mask,
                                  const uct_iov_t *iov, size_t count, uct_tag_context_t *context)
{
    return mask == UINT64_MAX
               ? tw_receive_post(tw_iface_of(iface)->transport, tag, mask, iov, count, context)
               : UCS_ERR_EXCEEDS_LIMIT;
}

static ucs_status_t open_iface(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                               const uct_iface_config_t *config, uct_iface_h *iface)
{
    const struct watched *watched = transports;

    while (watched->component != md->component ||
           strcmp(watched->original.name, params->mode.device.tl_name) != 0)
        watched = watched->next;

    const ucs_status_t status = watched->original.iface_open(md, worker, params, config, iface);

    if (status != UCS_OK || !tw_iface_is_for_ucp(params))
        return status;
    if (watched->original.iface_open == tw_iface_open)
        (*iface)->ops.iface_tag_recv_zcopy = post_if_exact;
    return tw_list_guard_add(worker, *iface);
}

static bool watch(uct_component_h component, struct uct_tl *tl)
{
    struct watched *watched = malloc(sizeof(*watched));

    if (!watched)
        return false;
    *watched = (struct watched){transports, component, *tl};
    transports = watched;
    tl->iface_open = open_iface;
    return true;
}

ucs_status_t tw_standalone_watch_transports(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    ucs_status_t status = UCS_OK;
    uct_component_h component;
    struct uct_tl *tl;

    pthread_mutex_lock(&lock);
    ucs_list_for_each (component, &uct_components_list, list) {
        ucs_list_for_each (tl, &component->tl_list, list)
            if (tl->iface_open != open_iface && !watch(component, tl))
                status = UCS_ERR_NO_MEMORY;
    }
    pthread_mutex_unlock(&lock);
    return status;
}
