/* SPDX-License-Identifier: BSD-3-Clause */
/* One endpoint per process: within the host from the start, and beyond it from its first use. */
#include "mtl/peer.h"

#include "mtl/pmix.h"
#include "mtl/request.h"

#include <ompi/runtime/mpiruntime.h>

_Static_assert(!OMPI_GROUP_SPARSE, "tw_mtl_peer_find reads dense groups only");

static const struct tw_mtl_path *const paths[] = {&tw_mtl.main, &tw_mtl.neighbours};

int tw_mtl_peer_publish_self(void)
{
    union {
        struct tw_mtl_address address;
        uint8_t room[sizeof(struct tw_mtl_address) + TW_COUNT(paths) * 2 * UINT8_MAX];
    } own = {.address.version = TW_MTL_WIRE_VERSION};
    size_t size = sizeof(own.address);
    uct_iface_attr_t attr;
    int result;

    for (size_t i = 0; i < TW_COUNT(paths) && paths[i]->uct.iface; i++) {
        if (uct_iface_query(paths[i]->uct.iface, &attr) != UCS_OK)
            return OMPI_ERROR;
        own.address.lengths[i].device = attr.device_addr_len;
        own.address.lengths[i].iface = attr.iface_addr_len;
        uct_iface_get_device_address(paths[i]->uct.iface, (void *)&own.room[size]);
        size += attr.device_addr_len;
        uct_iface_get_address(paths[i]->uct.iface, (void *)&own.room[size]);
        size += attr.iface_addr_len;
    }
    OPAL_MODEX_SEND(result, TW_MTL_PMIX_GLOBAL, &tw_mtl_component.mtl_version, &own, size);
    return result;
}

static size_t count_bytes(const struct tw_mtl_address *address, size_t path_count)
{
    size_t bytes = 0;

    for (size_t i = 0; i < path_count; i++)
        bytes += address->lengths[i].device + address->lengths[i].iface;
    return bytes;
}

/*
 * Returns NULL, or what went wrong. The plugin logs the details. The neighbours' path is tried
 * first, and both ends come to the same choice.
 */
static const char *endpoint_create(const struct tw_mtl_address *address, size_t size, uct_ep_h *ep)
{
    if (size < sizeof(*address) || address->version != TW_MTL_WIRE_VERSION ||
        size != sizeof(*address) + count_bytes(address, TW_COUNT(paths)))
        return "it runs another version of the Tagwire MTL";

    for (size_t i = TW_COUNT(paths); i-- > 0;) {
        const uint8_t *bytes = address->bytes + count_bytes(address, i);
        const uct_ep_params_t params = {
            .field_mask = UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR |
                          UCT_EP_PARAM_FIELD_IFACE_ADDR,
            .iface = paths[i]->uct.iface,
            .dev_addr = (const void *)bytes,
            .iface_addr = (const void *)(bytes + address->lengths[i].device),
        };

        if (params.iface && address->lengths[i].device &&
            uct_iface_is_reachable(params.iface, params.dev_addr, params.iface_addr)) {
            const ucs_status_t status = uct_ep_create(&params, ep);

            return status == UCS_OK ? NULL : ucs_status_string(status);
        }
    }
    return "a software device joins the processes of one host only; use a real NIC, or "
           "`tagwire run --via ucx`, which leaves other hosts to UCX";
}

static uct_ep_h proc_connect(ompi_proc_t *proc)
{
    uct_ep_h ep = proc->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL];
    struct tw_mtl_address *address = NULL;
    size_t size = 0;
    int result;

    if (ep)
        return ep;
    OPAL_MODEX_RECV(result, &tw_mtl_component.mtl_version, &proc->super.proc_name,
                    (void **)&address, &size);

    const char *cause = result == OPAL_SUCCESS && address ? endpoint_create(address, size, &ep)
                                                          : "it does not run the Tagwire MTL";

    free(address);
    if (cause) {
        tw_mtl_fail("cannot reach rank %u on %s: %s", proc->super.proc_name.vpid,
                    opal_get_proc_hostname(&proc->super), cause);
        return NULL;
    }
    proc->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL] = ep;
    return ep;
}

uct_ep_h tw_mtl_peer_connect(ompi_communicator_t *comm, int rank)
{
    return proc_connect(ompi_comm_peer_lookup(comm, rank));
}

/*
 * Connects to this host's processes now, as the stock transports do. It also tries the first
 * process on another host, so that a job which cannot work stops here.
 */
int tw_mtl_add_procs(mca_mtl_base_module_t *module TW_UNUSED, size_t count, ompi_proc_t **procs)
{
    bool reached = true, has_tried_far = false;

    tw_mtl_enter();
    for (size_t i = 0; i < count && reached; i++) {
        const bool is_far = !OPAL_PROC_ON_LOCAL_NODE(procs[i]->super.proc_flags);

        reached = (is_far && has_tried_far) || proc_connect(procs[i]);
        has_tried_far |= is_far;
    }
    tw_mtl_leave();
    return reached ? OMPI_SUCCESS : OMPI_ERR_UNREACH;
}

static void pending_fail(uct_pending_req_t *pending, void *argument TW_UNUSED)
{
    tw_mtl_request_fail(tw_mtl_request_of(pending, pending), UCS_ERR_CANCELED);
}

int tw_mtl_del_procs(mca_mtl_base_module_t *module TW_UNUSED, size_t count, ompi_proc_t **procs)
{
    tw_mtl_enter();
    for (size_t i = 0; i < count; i++) {
        uct_ep_h ep = procs[i]->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL];

        if (!ep)
            continue;
        uct_ep_pending_purge(ep, pending_fail, NULL);
        uct_ep_destroy(ep);
        procs[i]->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_MTL] = NULL;
    }
    tw_mtl_leave();
    return OMPI_SUCCESS;
}

/* MPI_Finalize deletes only this job's processes, not those that were spawned or connected. */
void tw_mtl_peer_close_all(void)
{
    size_t count = 0;
    ompi_proc_t **procs = ompi_proc_all(&count);

    if (!procs)
        return;
    tw_mtl_del_procs(NULL, count, procs);
    for (size_t i = 0; i < count; i++)
        OBJ_RELEASE(procs[i]);
    free(procs);
}

/* Messages that MPI has reported as sent may be lost, and MPI has no way to tell the program. */
ucs_status_t tw_mtl_peer_on_failure(void *argument TW_UNUSED, uct_ep_h ep TW_UNUSED,
                                    ucs_status_t status)
{
    if (ompi_mpi_state < OMPI_MPI_STATE_FINALIZE_STARTED) {
        tw_mtl_fail("lost the connection to a peer: %s", ucs_status_string(status));
        ompi_rte_abort(EXIT_FAILURE, NULL);
    }
    return UCS_OK;
}
