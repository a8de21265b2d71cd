/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens Tagwire's uct_iface, and publishes its address. */
#include "mtl/iface.h"

#include "mtl/arrival.h"
#include "mtl/bounce.h"
#include "mtl/counters.h"
#include "mtl/peer.h"
#include "mtl/receive.h"
#include "mtl/send.h"
#include "mtl/stream.h"
#include "stub/loader.h"

/* Below this, a copy into the transport's buffer costs less than waiting for a completion. */
#define TW_MTL_MAX_COPIED 1024

static int check(ucs_status_t status, const char *action)
{
    return status == UCS_OK ? 0 : tw_mtl_fail("cannot %s: %s", action, ucs_status_string(status));
}

int tw_mtl_iface_open_device(void)
{
    /* The stub is absent under a plain mpirun, so the component loads the plugin itself. */
    tw_mtl.plugin = tw_loader_register_plugin(uct_md_open);

    uct_component_h component = tw_mtl.plugin ? tw_client_find_component() : NULL;

    if (!component)
        return tw_mtl_fail("cannot load the plugin");
    if (check(tw_client_open_device(&tw_mtl.uct, component), "open the device"))
        return OMPI_ERROR;
    tw_mtl.capabilities = tw_mtl.plugin->capabilities_of(tw_mtl.uct.md);
    return OMPI_SUCCESS;
}

static ucs_status_t open_iface(void)
{
    static const uct_am_callback_t handlers[] = {
        [TW_MTL_AM_RELEASE] = tw_mtl_send_on_release,
        [TW_MTL_AM_ACCEPT] = tw_mtl_stream_on_accept,
        [TW_MTL_AM_PIECE] = tw_mtl_stream_on_piece,
    };
    const uct_iface_params_t params = {
        .field_mask = UCT_IFACE_PARAM_FIELD_HW_TM_EAGER_CB | UCT_IFACE_PARAM_FIELD_HW_TM_RNDV_CB |
                      UCT_IFACE_PARAM_FIELD_ERR_HANDLER,
        .eager_cb = tw_mtl_arrival_on_eager,
        .rndv_cb = tw_mtl_arrival_on_rndv,
        .err_handler = tw_mtl_peer_on_failure,
    };
    ucs_status_t status = tw_client_open_iface(&tw_mtl.uct, params);

    for (unsigned id = 0; status == UCS_OK && id < TW_COUNT(handlers); id++)
        status = uct_iface_set_am_handler(tw_mtl.uct.iface, id, handlers[id], NULL, 0);
    return status;
}

/*
 * One key without remote rights serves every buffer, so eager messages need no copy. They get one
 * all the same where the send would otherwise wait for the receiver.
 */
static ucs_status_t register_all_memory(void)
{
    if (!tw_mtl.capabilities.sends_wait_for_receiver)
        tw_mtl.max_copied = TW_MTL_MAX_COPIED;
    return uct_md_mem_reg(tw_mtl.uct.md, (void *)1, PTRDIFF_MAX,
                          UCT_MD_MEM_ACCESS_LOCAL_READ | UCT_MD_MEM_ACCESS_LOCAL_WRITE,
                          &tw_mtl.all_memory);
}

static void set_limits(const uct_iface_attr_t *attr, size_t eager_limit)
{
    tw_mtl.max_eager = tw_min(attr->cap.tag.eager.max_bcopy, eager_limit);
    tw_mtl.max_short = tw_min(attr->cap.tag.eager.max_short, tw_mtl.max_eager);
    tw_mtl.max_piece = tw_min(attr->cap.tag.rndv.max_zcopy, attr->cap.get.max_zcopy);
    tw_mtl.max_ready = tw_mtl.all_memory ? tw_mtl.max_piece : TW_MTL_MAX_KEYLESS;
    tw_mtl.max_streamed = attr->cap.am.max_bcopy - sizeof(uint64_t);
}

int tw_mtl_iface_open(size_t eager_limit)
{
    uct_iface_attr_t attr;

    tw_mtl.max_copied = SIZE_MAX;
    if (check(open_iface(), "open the iface") ||
        (tw_mtl.capabilities.has_cheap_keys && check(register_all_memory(), "register memory")) ||
        check(uct_iface_query(tw_mtl.uct.iface, &attr), "query the iface"))
        return OMPI_ERROR;
    set_limits(&attr, eager_limit);
    tw_mtl.prints_counters = tw_mtl.plugin->activity_of(tw_mtl.uct.iface).prints_counters;
    return tw_mtl_peer_publish_self(&attr);
}

void tw_mtl_iface_close(void)
{
    /* The iface goes first, since it may still be using the keys. */
    if (tw_mtl.uct.iface) {
        tw_mtl_counters_print();
        uct_iface_close(tw_mtl.uct.iface);
        tw_mtl.uct.iface = NULL;
    }
    tw_mtl_bounces_destroy();
    if (tw_mtl.all_memory)
        uct_md_mem_dereg(tw_mtl.uct.md, tw_mtl.all_memory);
    tw_client_close(&tw_mtl.uct);
}
