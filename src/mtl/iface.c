/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens Tagwire's ifaces, and publishes their addresses. */
#include "mtl/iface.h"

#include "mtl/arrival.h"
#include "mtl/bounce.h"
#include "mtl/counters.h"
#include "mtl/hosts.h"
#include "mtl/peer.h"
#include "mtl/receive.h"
#include "mtl/send.h"
#include "mtl/stream.h"
#include "stub/loader.h"
#include "uct/neighbours.h"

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
    if (!tw_mtl.plugin)
        return tw_mtl_fail("cannot load the plugin");
    if (check(tw_client_open_device(&tw_mtl.main.uct, tw_mtl.plugin->component, NULL),
              "open the device"))
        return OMPI_ERROR;
    tw_mtl.capabilities = tw_mtl.plugin->capabilities_of(tw_mtl.main.uct.md);
    return OMPI_SUCCESS;
}

static ucs_status_t open_iface(struct tw_client *uct)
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
    ucs_status_t status = tw_client_open_iface(uct, params);

    for (unsigned id = 0; status == UCS_OK && id < TW_COUNT(handlers); id++)
        status = uct_iface_set_am_handler(uct->iface, id, handlers[id], NULL, 0);
    return status;
}

/*
 * One key without remote rights serves every buffer, so eager messages need no copy. They get one
 * all the same where the send would otherwise wait for the receiver.
 */
static ucs_status_t register_all_memory(struct tw_mtl_path *path, struct tw_capabilities device)
{
    if (!device.sends_wait_for_receiver)
        path->max_copied = TW_MTL_MAX_COPIED;
    return uct_md_mem_reg(path->uct.md, (void *)1, PTRDIFF_MAX,
                          UCT_MD_MEM_ACCESS_LOCAL_READ | UCT_MD_MEM_ACCESS_LOCAL_WRITE,
                          &path->all_memory);
}

static void start_yielding(TW_UNUSED void *argument)
{
    tw_mtl.yields = true;
}

static int path_open(struct tw_mtl_path *path, size_t eager_limit)
{
    const struct tw_capabilities device = tw_mtl.plugin->capabilities_of(path->uct.md);
    uct_iface_attr_t attr;

    path->max_copied = SIZE_MAX;
    if (check(open_iface(&path->uct), "open the iface") ||
        (device.has_cheap_keys && check(register_all_memory(path, device), "register memory")) ||
        check(uct_iface_query(path->uct.iface, &attr), "query the iface"))
        return OMPI_ERROR;
    if (opal_using_threads())
        tw_mtl.plugin->offer_to_yield(path->uct.iface, true, start_yielding, NULL);
    else
        tw_mtl.plugin->receive_within_sends(path->uct.iface);
    path->max_eager = tw_min(attr.cap.tag.eager.max_bcopy, eager_limit);
    path->max_short = tw_min(attr.cap.tag.eager.max_short, path->max_eager);
    path->max_piece = tw_min(attr.cap.tag.rndv.max_zcopy, attr.cap.get.max_zcopy);
    path->max_streamed = attr.cap.am.max_bcopy - sizeof(uint64_t);
    tw_mtl.paced_up_to =
        tw_max(tw_mtl.paced_up_to, tw_mtl.plugin->activity_of(path->uct.iface).paced_up_to);
    tw_mtl.max_short = tw_min(tw_min(tw_mtl.max_short, path->max_short),
                              tw_mtl.paced_up_to ? TW_PACED_ABOVE : SIZE_MAX);
    return OMPI_SUCCESS;
}

static void path_close_iface(struct tw_mtl_path *path)
{
    if (path->uct.iface)
        uct_iface_close(path->uct.iface);
    path->uct.iface = NULL;
}

static void path_close(struct tw_mtl_path *path)
{
    path_close_iface(path);
    if (path->all_memory)
        uct_md_mem_dereg(path->uct.md, path->all_memory);
    tw_client_close(&path->uct);
    *path = (struct tw_mtl_path){0};
}

/* If this fails, the NIC carries their messages. */
static void open_neighbours(size_t eager_limit)
{
    struct tw_mtl_path *path = &tw_mtl.neighbours;

    if (!tw_mtl.capabilities.is_host_local &&
        tw_neighbours_need_shared_memory(ompi_process_info.num_local_peers == 0,
                                         !tw_mtl_job_has_ranks_elsewhere()) &&
        (check(tw_client_open_device(&path->uct, tw_mtl.main.uct.component, "soft-mlx5"),
               "open a software NIC for the peers on this host") ||
         path_open(path, eager_limit)))
        path_close(path);
}

int tw_mtl_iface_open(size_t eager_limit)
{
    tw_mtl.max_short = SIZE_MAX;
    open_neighbours(eager_limit);
    if (path_open(&tw_mtl.main, eager_limit))
        return OMPI_ERROR;
    tw_mtl.max_ready = tw_mtl.main.all_memory ? tw_mtl.main.max_piece : TW_MTL_MAX_KEYLESS;
    tw_mtl.prints_counters = tw_mtl.plugin->activity_of(tw_mtl.main.uct.iface).prints_counters;
    return tw_mtl_peer_publish_self();
}

void tw_mtl_iface_close(void)
{
    if (tw_mtl.main.uct.iface)
        tw_mtl_counters_print();
    /* The ifaces go first, since they may still be using the keys. */
    path_close_iface(&tw_mtl.main);
    path_close_iface(&tw_mtl.neighbours);
    tw_mtl_bounces_destroy();
    path_close(&tw_mtl.main);
    path_close(&tw_mtl.neighbours);
}
