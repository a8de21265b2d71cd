/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens Tagwire's uct_iface through the public UCT API, and publishes its address. */
#include "mtl/iface.h"

#include "mtl/arrival.h"
#include "mtl/bounce.h"
#include "mtl/counters.h"
#include "mtl/peer.h"
#include "mtl/send.h"
#include "mtl/stream.h"
#include "stub/loader.h"
#include "uct/plugin.h"

#include <string.h>

/* Below this, a copy into the transport's buffer costs less than waiting for a completion. */
#define TW_MTL_MAX_COPIED 1024

static int check(ucs_status_t status, const char *action)
{
    return status == UCS_OK ? 0 : tw_mtl_fail("cannot %s: %s", action, ucs_status_string(status));
}

static ucs_status_t find_component(void)
{
    uct_component_h *components;
    unsigned count;

    if (!tw_mtl.plugin || uct_query_components(&components, &count) != UCS_OK)
        return UCS_ERR_UNSUPPORTED;
    for (unsigned i = 0; i < count; i++) {
        uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};

        if (uct_component_query(components[i], &attr) == UCS_OK && !strcmp(attr.name, TW_UCT_NAME))
            tw_mtl.component = components[i];
    }
    uct_release_component_list(components);
    return tw_mtl.component ? UCS_OK : UCS_ERR_NO_ELEM;
}

static ucs_status_t open_domain(void)
{
    uct_md_config_t *config;
    ucs_status_t status = uct_md_config_read(tw_mtl.component, NULL, NULL, &config);

    if (status != UCS_OK)
        return status;
    status = uct_md_open(tw_mtl.component, TW_UCT_NAME, config, &tw_mtl.md);
    uct_config_release(config);
    if (status == UCS_OK)
        tw_mtl.capabilities = tw_mtl.plugin->capabilities_of(tw_mtl.md);
    return status;
}

static ucs_status_t open_iface(const char *device)
{
    static const uct_am_callback_t handlers[] = {
        [TW_MTL_AM_RELEASE] = tw_mtl_send_on_release,
        [TW_MTL_AM_ACCEPT] = tw_mtl_stream_on_accept,
        [TW_MTL_AM_PIECE] = tw_mtl_stream_on_piece,
    };
    const uct_iface_params_t params = {
        .field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                      UCT_IFACE_PARAM_FIELD_HW_TM_EAGER_CB | UCT_IFACE_PARAM_FIELD_HW_TM_RNDV_CB |
                      UCT_IFACE_PARAM_FIELD_ERR_HANDLER,
        .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
        .mode.device = {.tl_name = TW_UCT_NAME, .dev_name = device},
        .eager_cb = tw_mtl_arrival_on_eager,
        .rndv_cb = tw_mtl_arrival_on_rndv,
        .err_handler = tw_mtl_peer_on_failure,
    };
    uct_iface_config_t *config;
    ucs_status_t status = uct_md_iface_config_read(tw_mtl.md, TW_UCT_NAME, NULL, NULL, &config);

    if (status != UCS_OK)
        return status;
    status = uct_iface_open(tw_mtl.md, tw_mtl.worker, &params, config, &tw_mtl.iface);
    uct_config_release(config);
    for (unsigned id = 0; status == UCS_OK && id < TW_COUNT(handlers); id++)
        status = uct_iface_set_am_handler(tw_mtl.iface, id, handlers[id], NULL, 0);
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
    return uct_md_mem_reg(tw_mtl.md, (void *)1, PTRDIFF_MAX,
                          UCT_MD_MEM_ACCESS_LOCAL_READ | UCT_MD_MEM_ACCESS_LOCAL_WRITE,
                          &tw_mtl.all_memory);
}

static ucs_status_t find_device(void)
{
    uct_tl_resource_desc_t *devices;
    unsigned count;
    const ucs_status_t status = uct_md_query_tl_resources(tw_mtl.md, &devices, &count);

    if (status != UCS_OK)
        return status;
    if (count > 0)
        tw_mtl.device = devices[0];
    uct_release_tl_resource_list(devices);
    return count > 0 ? UCS_OK : UCS_ERR_NO_DEVICE;
}

int tw_mtl_iface_find_device(void)
{
    /* The stub is absent under a plain mpirun, so the component loads the plugin itself. */
    tw_mtl.plugin = tw_loader_register_plugin(uct_md_open);
    return check(find_component(), "load the plugin")
               ?: check(open_domain() ?: find_device(), "open the device");
}

static ucs_status_t open_device(void)
{
    const ucs_status_t status = open_iface(tw_mtl.device.dev_name);

    tw_mtl.max_copied = SIZE_MAX;
    return status == UCS_OK && tw_mtl.capabilities.has_cheap_keys ? register_all_memory() : status;
}

static void set_limits(const uct_iface_attr_t *attr, size_t eager_limit)
{
    tw_mtl.max_eager = tw_min(attr->cap.tag.eager.max_bcopy, eager_limit);
    tw_mtl.max_short = tw_min(attr->cap.tag.eager.max_short, tw_mtl.max_eager);
    tw_mtl.max_piece = tw_min(attr->cap.tag.rndv.max_zcopy, attr->cap.get.max_zcopy);
    tw_mtl.max_streamed = attr->cap.am.max_bcopy - sizeof(uint64_t);
}

int tw_mtl_iface_open(size_t eager_limit)
{
    uct_iface_attr_t attr;

    if (check(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &tw_mtl.async),
              "create an async context") ||
        check(uct_worker_create(tw_mtl.async, UCS_THREAD_MODE_SERIALIZED, &tw_mtl.worker),
              "create a worker") ||
        check(open_device(), "open the iface") ||
        check(uct_iface_query(tw_mtl.iface, &attr), "query the iface"))
        return OMPI_ERROR;
    set_limits(&attr, eager_limit);
    tw_mtl.prints_counters = tw_mtl.plugin->activity_of(tw_mtl.iface).prints_counters;
    return tw_mtl_peer_publish_self(&attr);
}

void tw_mtl_iface_close(void)
{
    if (tw_mtl.iface) {
        tw_mtl_counters_print();
        uct_iface_close(tw_mtl.iface);
    }
    tw_mtl_bounces_destroy();
    if (tw_mtl.all_memory)
        uct_md_mem_dereg(tw_mtl.md, tw_mtl.all_memory);
    if (tw_mtl.worker)
        uct_worker_destroy(tw_mtl.worker);
    if (tw_mtl.async)
        ucs_async_context_destroy(tw_mtl.async);
    if (tw_mtl.md)
        uct_md_close(tw_mtl.md);
}
