/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens and closes an iface, and passes the calls on it to the transport. */

#include "uct/iface.h"

#include "base/compiler.h"
#include "uct/ep.h"
#include "uct/report.h"

#include <stdlib.h>
#include <string.h>

static struct tw_transport *transport_of(uct_iface_h iface)
{
    return tw_iface_of(iface)->transport;
}

static ucs_status_t iface_post(uct_iface_h iface, uct_tag_t tag, uct_tag_t mask,
                               const uct_iov_t *iov, size_t count, uct_tag_context_t *context)
{
    return tw_receive_post(transport_of(iface), tag, mask, iov, count, context);
}

/* UCP keeps a receive that is refused, and matches it itself. */
static ucs_status_t iface_post_unless_full_mask(uct_iface_h iface, uct_tag_t tag, uct_tag_t mask,
                                                const uct_iov_t *iov, size_t count,
                                                uct_tag_context_t *context)
{
    return mask == UINT64_MAX ? UCS_ERR_EXCEEDS_LIMIT
                              : iface_post(iface, tag, mask, iov, count, context);
}

static ucs_status_t iface_cancel(uct_iface_h iface, uct_tag_context_t *context, int force)
{
    return tw_receive_cancel(transport_of(iface), context, force);
}

static unsigned iface_progress(uct_iface_h iface)
{
    return tw_transport_progress(transport_of(iface));
}

/* Like UCX's own transports, it takes no completion. */
static ucs_status_t iface_flush(uct_iface_h iface, unsigned flags TW_UNUSED,
                                uct_completion_t *completion)
{
    return completion ? UCS_ERR_UNSUPPORTED : tw_transport_flush(transport_of(iface));
}

static ucs_status_t iface_fence(uct_iface_h iface, unsigned flags TW_UNUSED)
{
    tw_transport_fence(transport_of(iface));
    return UCS_OK;
}

static ucs_status_t iface_get_event_fd(uct_iface_h iface, int *fd)
{
    *fd = tw_transport_event_fd(transport_of(iface));
    return UCS_OK;
}

static ucs_status_t iface_arm(uct_iface_h iface, unsigned events TW_UNUSED)
{
    return tw_transport_arm(transport_of(iface));
}

static ucs_status_t iface_get_device_address(uct_iface_h iface, uct_device_addr_t *address)
{
    memcpy(address, &tw_iface_md(iface)->address, sizeof(struct tw_device_address));
    return UCS_OK;
}

static ucs_status_t iface_get_address(uct_iface_h iface, uct_iface_addr_t *address)
{
    tw_iface_of(iface)->used = true;
    tw_transport_get_address(transport_of(iface), address);
    return UCS_OK;
}

static int iface_is_reachable(uct_iface_h iface, const uct_device_addr_t *device,
                              const uct_iface_addr_t *address TW_UNUSED)
{
    return device && tw_device_address_reaches(&tw_iface_md(iface)->address, (const void *)device);
}

static int iface_is_reachable_v2(uct_iface_h iface, const struct tw_abi_reachable_params *params)
{
    const struct tw_device_address *own = &tw_iface_md(iface)->address;
    uint64_t given = params->addresses.field_mask;

    if (!(given & TW_ABI_HAS_DEVICE_ADDRESS) || !params->addresses.device)
        return false;

    const struct tw_device_address *peer = (const void *)params->addresses.device;
    bool same_device_only = (given & TW_ABI_HAS_SCOPE) && params->scope == TW_ABI_SCOPE_DEVICE;

    if (same_device_only ? own->host == peer->host : tw_device_address_reaches(own, peer))
        return true;
    if ((given & TW_ABI_HAS_REASON) == TW_ABI_HAS_REASON && params->reason)
        snprintf(params->reason, params->reason_size, "%s",
                 own->is_host_local ? "the peer is beyond a software NIC's reach"
                                    : "the peer is left to shared memory");
    return false;
}

static void iface_free(struct tw_iface *iface)
{
    UCS_CLASS_CLEANUP(uct_base_iface_t, &iface->base)
    free(iface);
}

void tw_iface_print_counters(uct_iface_h handle, const char *end)
{
    struct tw_iface *iface = tw_iface_of(handle);

    if (iface->used && !iface->has_printed_counters && tw_iface_md(handle)->settings.stats)
        tw_transport_print_counters(iface->transport, end, stderr);
    iface->has_printed_counters = true;
}

static void iface_close(uct_iface_h handle)
{
    struct tw_iface *iface = tw_iface_of(handle);

    uct_base_iface_progress_disable(handle, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    tw_iface_print_counters(handle, "");
    tw_transport_close(iface->transport);
    iface_free(iface);
}

static const uct_iface_ops_t iface_ops = {
    .iface_tag_recv_zcopy = iface_post,
    .iface_tag_recv_cancel = iface_cancel,
    .iface_flush = iface_flush,
    .iface_fence = iface_fence,
    .iface_progress_enable = uct_base_iface_progress_enable,
    .iface_progress_disable = uct_base_iface_progress_disable,
    .iface_progress = iface_progress,
    .iface_event_fd_get = iface_get_event_fd,
    .iface_event_arm = iface_arm,
    .iface_close = iface_close,
    .iface_query = tw_iface_query,
    .iface_get_device_address = iface_get_device_address,
    .iface_get_address = iface_get_address,
    .iface_is_reachable = iface_is_reachable,
    .iface_accept = TW_ABI_UNSUPPORTED,
    .iface_reject = TW_ABI_UNSUPPORTED,
};

static const struct tw_abi_internal_ops internal_ops = {
    .estimate_perf = tw_iface_estimate,
    .vfs_refresh = TW_ABI_NOTHING,
    .ep_query = TW_ABI_UNSUPPORTED,
    .ep_invalidate = TW_ABI_UNSUPPORTED,
    .ep_connect_to_ep_v2 = TW_ABI_UNSUPPORTED,
    .is_reachable_v2 = iface_is_reachable_v2,
    .ep_is_connected = tw_ep_is_connected,
    .others = {TW_ABI_UNSUPPORTED, TW_ABI_UNSUPPORTED},
    TW_ABI_INTERNAL_DEFAULTS};

static ucs_status_t open_transport(struct tw_iface *iface, const uct_iface_params_t *params)
{
    const struct tw_md *md = tw_md_of(iface->base.md);
    const struct tw_callbacks callbacks = tw_iface_callbacks(iface, params);
    struct tw_error error;

    iface->transport = tw_transport_open(md->device, &md->settings, &callbacks, &error);
    return iface->transport ? UCS_OK : tw_report(&error);
}

static ucs_status_t init_base(struct tw_iface *iface, uct_md_h md, uct_worker_h worker,
                              const uct_iface_params_t *params, const uct_iface_config_t *config)
{
    uct_iface_ops_t ops = iface_ops;

    if (uct_base_iface_t_class.size > sizeof(iface->base)) {
        ucs_error("tagwire: this UCX's base iface has %zu bytes, and there is room for %zu",
                  uct_base_iface_t_class.size, sizeof(iface->base));
        return UCS_ERR_UNSUPPORTED;
    }
    tw_ep_fill_ops(&ops);
    if (tw_md_of(md)->rules.leaves_full_masks)
        ops.iface_tag_recv_zcopy = iface_post_unless_full_mask;
    return UCS_CLASS_INIT(uct_base_iface_t, &iface->base, &ops, &internal_ops, md, worker, params,
                          config);
}

ucs_status_t tw_iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                           const uct_iface_config_t *config, uct_iface_h *result)
{
    struct tw_iface *iface = calloc(1, sizeof(*iface));

    if (!iface)
        return UCS_ERR_NO_MEMORY;

    ucs_status_t status = init_base(iface, md, worker, params, config);

    if (status != UCS_OK) {
        free(iface);
        return status;
    }
    status = open_transport(iface, params);
    if (status != UCS_OK) {
        iface_free(iface);
        return status;
    }
    *result = &iface->base.super;
    return UCS_OK;
}
