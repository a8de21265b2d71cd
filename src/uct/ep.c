/* SPDX-License-Identifier: BSD-3-Clause */
/* An endpoint's life, its pending queue and its flush. */

#include "uct/ep.h"

#include "base/compiler.h"
#include "uct/iface.h"
#include "uct/report.h"

#include <errno.h>
#include <stdlib.h>

static int check_peer(const uct_ep_params_t *params, struct tw_error *error)
{
    uint64_t needed = UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR;

    if ((params->field_mask & needed) != needed || !params->dev_addr || !params->iface_addr)
        return tw_fail(error, EINVAL, "an endpoint needs the peer's device and iface addresses");
    return tw_device_address_check(&tw_iface_md(params->iface)->address,
                                   (const void *)params->dev_addr, error);
}

static ucs_status_t ep_create(const uct_ep_params_t *params, uct_ep_h *result)
{
    struct tw_iface *iface = tw_iface_of(params->iface);
    struct tw_error error;

    if (check_peer(params, &error))
        return tw_report(&error);

    struct tw_ep *ep = calloc(1, sizeof(*ep));

    if (!ep)
        return UCS_ERR_NO_MEMORY;
    if (tw_endpoint_open(&ep->endpoint, iface->transport, params->iface_addr, &error)) {
        free(ep);
        return tw_report(&error);
    }
    ep->super.iface = params->iface;
    iface->used = true;
    *result = &ep->super;
    return UCS_OK;
}

static void ep_destroy(uct_ep_h ep)
{
    tw_endpoint_close(tw_endpoint_of(ep));
    free(ep);
}

int tw_ep_is_connected(uct_ep_h ep, const struct tw_abi_addresses *addresses)
{
    uint64_t needed = TW_ABI_HAS_DEVICE_ADDRESS | TW_ABI_HAS_IFACE_ADDRESS;
    struct tw_error ignored;

    return (addresses->field_mask & needed) == needed && addresses->device && addresses->iface &&
           tw_device_address_check(&tw_iface_md(ep->iface)->address,
                                   (const void *)addresses->device, &ignored) == 0 &&
           tw_endpoint_leads_to(tw_endpoint_of(ep), addresses->iface);
}

static ucs_status_t ep_pending_add(uct_ep_h ep, uct_pending_req_t *request,
                                   unsigned flags TW_UNUSED)
{
    tw_pending_add(tw_endpoint_of(ep), request);
    return UCS_OK;
}

static void ep_pending_purge(uct_ep_h ep, uct_pending_purge_callback_t callback, void *argument)
{
    tw_pending_purge(tw_endpoint_of(ep), callback, argument);
}

static ucs_status_t ep_flush(uct_ep_h ep, unsigned flags, uct_completion_t *completion)
{
    return tw_endpoint_flush(tw_endpoint_of(ep), flags, completion);
}

static ucs_status_t ep_fence(uct_ep_h ep, unsigned flags TW_UNUSED)
{
    tw_transport_fence(tw_iface_of(ep->iface)->transport);
    return UCS_OK;
}

/* A dead peer shows through the error handler, as on UCX's own transports. */
static ucs_status_t ep_check(uct_ep_h ep, unsigned flags, uct_completion_t *completion)
{
    return flags || completion ? UCS_ERR_UNSUPPORTED : tw_endpoint_check(tw_endpoint_of(ep));
}

void tw_ep_fill_ops(uct_iface_ops_t *ops)
{
    ops->ep_create = ep_create;
    ops->ep_destroy = ep_destroy;
    ops->ep_pending_add = ep_pending_add;
    ops->ep_pending_purge = ep_pending_purge;
    ops->ep_flush = ep_flush;
    ops->ep_fence = ep_fence;
    ops->ep_check = ep_check;
    ops->ep_connect = TW_ABI_UNSUPPORTED;
    ops->ep_disconnect = TW_ABI_UNSUPPORTED;
    ops->ep_get_address = TW_ABI_UNSUPPORTED;
    ops->ep_connect_to_ep = TW_ABI_UNSUPPORTED;
    tw_ep_fill_transfer_ops(ops);
    tw_ep_fill_atomic_ops(ops);
}
