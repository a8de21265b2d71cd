/* SPDX-License-Identifier: BSD-3-Clause */
/* Passes the transport's messages and failures up to the iface's user. */

#include "base/compiler.h"
#include "uct/ep.h"
#include "uct/iface.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <ucs/debug/log_def.h>
#include <unistd.h>

#define PARAM(params, field, bit)                                                                  \
    ((params)->field_mask & UCT_IFACE_PARAM_FIELD_##bit ? (params)->field : 0)

static void on_active_message(void *argument, uint8_t id, void *data, size_t length)
{
    struct tw_iface *iface = argument;

    if (tw_unlikely(id >= UCT_AM_ID_MAX)) {
        ucs_error("tagwire: dropped an active message with id %u; ids end at %u", id,
                  (unsigned)UCT_AM_ID_MAX - 1);
        return;
    }
    iface->base.am[id].callback(iface->base.am[id].argument, data, length, 0);
}

/*
 * UCP without an error handler drops the failure, and MPI would wait for ever. A peer's death is
 * the launcher's to deal with. Anything else must end an MPI job from here. Other programs
 * get their errors through their requests, and carry on.
 */
static void end_if_nobody_will(const struct tw_md *md, ucs_status_t status)
{
    const bool is_mpi_rank = getenv("PMIX_RANK") || getenv("PMI_RANK");

    if (!md->serves_ucp || !is_mpi_rank || status == UCS_ERR_ENDPOINT_TIMEOUT ||
        status == UCS_ERR_CONNECTION_RESET)
        return;
    ucs_error("tagwire: the program has no error handler for this, so the process ends");
    ucs_log_flush();
    _exit(EXIT_FAILURE);
}

static void on_endpoint_failed(void *argument, struct tw_endpoint *endpoint, ucs_status_t status)
{
    struct tw_ep *ep = tw_container_of(endpoint, struct tw_ep, endpoint);

    if (uct_iface_handle_ep_err(argument, &ep->super, status) == UCS_OK)
        return;
    ucs_error("tagwire: an endpoint on %s failed: %s", tw_iface_md(argument)->device->name,
              ucs_status_string(status));
    end_if_nobody_will(tw_iface_md(argument), status);
}

static bool lives_in_ucp(const void *function)
{
    Dl_info info;

    return function && dladdr(function, &info) && info.dli_fname &&
           strncmp(basename(info.dli_fname), "libucp", strlen("libucp")) == 0;
}

bool tw_iface_is_for_ucp(const uct_iface_params_t *params)
{
    return lives_in_ucp(PARAM(params, err_handler, ERR_HANDLER));
}

struct tw_callbacks tw_iface_callbacks(struct tw_iface *iface, const uct_iface_params_t *params)
{
    const bool is_for_ucp = tw_iface_is_for_ucp(params);

    tw_md_of(iface->base.md)->serves_ucp = is_for_ucp;
    return (struct tw_callbacks){
        .argument = iface,
        .active_message = on_active_message,
        .endpoint_failed = on_endpoint_failed,
        .unexpected_eager = PARAM(params, eager_cb, HW_TM_EAGER_CB),
        .unexpected_eager_argument = PARAM(params, eager_arg, HW_TM_EAGER_ARG),
        .unexpected_rndv = PARAM(params, rndv_cb, HW_TM_RNDV_CB),
        .unexpected_rndv_argument = PARAM(params, rndv_arg, HW_TM_RNDV_ARG),
        .rx_headroom = PARAM(params, rx_headroom, RX_HEADROOM),
        .consumer_is_ucp = is_for_ucp,
        .receives_within_sends = is_for_ucp,
        .flushes_puts = tw_md_of(iface->base.md)->rules.flushes_puts,
    };
}
