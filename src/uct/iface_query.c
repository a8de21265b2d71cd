/* SPDX-License-Identifier: BSD-3-Clause */
/* The capabilities and limits that an iface advertises. */

#include "uct/costs.h"
#include "uct/iface.h"

static void describe_active_messages(uct_iface_attr_t *attr, const struct tw_limits *limits,
                                     bool packs_in_pieces)
{
    attr->cap.flags |= UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY | UCT_IFACE_FLAG_AM_ZCOPY;
    attr->cap.am.max_short = limits->max_am_short;
    attr->cap.am.max_bcopy = packs_in_pieces ? limits->usual_piece : limits->max_payload;
    attr->cap.am.max_zcopy = limits->max_payload;
    attr->cap.am.max_hdr = limits->max_am_header;
    attr->cap.am.max_iov = limits->max_iov;
    attr->cap.am.opt_zcopy_align = 1;
    attr->cap.am.align_mtu = 1;
}

static void describe_put(uct_iface_attr_t *attr, const struct tw_limits *limits)
{
    attr->cap.flags |=
        UCT_IFACE_FLAG_PUT_SHORT | UCT_IFACE_FLAG_PUT_BCOPY | UCT_IFACE_FLAG_PUT_ZCOPY;
    attr->cap.put.max_short = limits->max_short;
    attr->cap.put.max_bcopy = limits->max_payload;
    attr->cap.put.max_zcopy = limits->max_rma;
    attr->cap.put.max_iov = limits->max_iov;
    attr->cap.put.opt_zcopy_align = 1;
    attr->cap.put.align_mtu = 1;
}

static void describe_get(uct_iface_attr_t *attr, const struct tw_limits *limits)
{
    attr->cap.flags |= UCT_IFACE_FLAG_GET_BCOPY | UCT_IFACE_FLAG_GET_ZCOPY;
    attr->cap.get.max_bcopy = limits->max_payload;
    attr->cap.get.max_zcopy = limits->max_rma;
    attr->cap.get.max_iov = limits->max_iov;
    attr->cap.get.opt_zcopy_align = 1;
    attr->cap.get.align_mtu = 1;
}

/*
 * Swaps are offered only with a result. The operations are atomic with respect to others through
 * the device, but not to those of a CPU.
 */
static void describe_atomics(uct_iface_attr_t *attr, const struct tw_limits *limits)
{
    const uint64_t swaps = UCS_BIT(UCT_ATOMIC_OP_SWAP) | UCS_BIT(UCT_ATOMIC_OP_CSWAP);

    if (limits->atomics32 || limits->atomics64)
        attr->cap.flags |= UCT_IFACE_FLAG_ATOMIC_DEVICE;
    attr->cap.atomic32.op_flags = limits->atomics32 & ~swaps;
    attr->cap.atomic32.fop_flags = limits->atomics32;
    attr->cap.atomic64.op_flags = limits->atomics64 & ~swaps;
    attr->cap.atomic64.fop_flags = limits->atomics64;
}

static void describe_tags(uct_iface_attr_t *attr, const struct tw_limits *limits)
{
    attr->cap.flags |= UCT_IFACE_FLAG_TAG_EAGER_SHORT | UCT_IFACE_FLAG_TAG_EAGER_BCOPY |
                       UCT_IFACE_FLAG_TAG_EAGER_ZCOPY | UCT_IFACE_FLAG_TAG_RNDV_ZCOPY;
    attr->cap.tag.eager.max_short = tw_min(limits->max_short, limits->max_eager);
    attr->cap.tag.eager.max_bcopy = limits->max_eager;
    attr->cap.tag.eager.max_zcopy = limits->max_eager;
    attr->cap.tag.eager.max_iov = limits->max_iov;
    attr->cap.tag.rndv.max_zcopy = limits->max_rma;
    attr->cap.tag.rndv.max_hdr = limits->max_rndv_header;
    attr->cap.tag.rndv.max_iov = 1;
    attr->cap.tag.recv.max_zcopy = limits->max_rma;
    attr->cap.tag.recv.max_iov = 1;
    attr->cap.tag.recv.max_outstanding = limits->max_posted;
}

static void describe_costs(uct_iface_attr_t *attr, const struct tw_costs *costs)
{
    attr->latency.c = costs->latency;
    attr->overhead = costs->overhead;
    attr->bandwidth.dedicated = costs->bandwidth;
}

ucs_status_t tw_iface_query(uct_iface_h handle, uct_iface_attr_t *attr)
{
    struct tw_iface *iface = tw_iface_of(handle);
    struct tw_limits limits;

    tw_transport_get_limits(iface->transport, &limits);
    uct_base_iface_query(&iface->base, attr);
    attr->cap.flags = UCT_IFACE_FLAG_CONNECT_TO_IFACE | UCT_IFACE_FLAG_PENDING |
                      UCT_IFACE_FLAG_CB_SYNC | UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE |
                      UCT_IFACE_FLAG_EP_CHECK;
#ifdef UCT_IFACE_FLAG_INTER_NODE
    /* A host-local device claims it too, since Open MPI shows other jobs only such transports. */
    attr->cap.flags |= UCT_IFACE_FLAG_INTER_NODE;
#endif
    attr->cap.event_flags =
        UCT_IFACE_FLAG_EVENT_SEND_COMP | UCT_IFACE_FLAG_EVENT_RECV | UCT_IFACE_FLAG_EVENT_FD;
    attr->device_addr_len = sizeof(struct tw_device_address);
    attr->iface_addr_len = limits.address_length;
    describe_active_messages(attr, &limits, tw_iface_md(handle)->rules.packs_in_pieces);
    describe_put(attr, &limits);
    describe_get(attr, &limits);
    describe_atomics(attr, &limits);
    describe_tags(attr, &limits);
    describe_costs(attr, tw_costs_of(tw_iface_md(handle)->device));
    return UCS_OK;
}

/*
 * From 1.16 UCP charges the offloaded rendezvous for a copy at the receiver, which it does not
 * make, and so prefers the software one. Puts and gets are therefore charged a copy too, slower
 * than any that UCP assumes, and untagged calls that do copy are charged two. A short active
 * message is charged one, since it is always quicker than a rendezvous.
 */
#define COPY_BANDWIDTH 4e9

static unsigned copies_charged(enum tw_abi_operation operation)
{
    if (operation >= TW_ABI_EAGER_SHORT)
        return 0;
    if (operation == TW_ABI_AM_SHORT)
        return 1;
    return operation == TW_ABI_PUT_ZCOPY || operation == TW_ABI_GET_ZCOPY ? 1 : 2;
}

static bool is_zcopy(enum tw_abi_operation operation)
{
    return operation == TW_ABI_AM_ZCOPY || operation == TW_ABI_PUT_ZCOPY ||
           operation == TW_ABI_GET_ZCOPY || operation == TW_ABI_EAGER_ZCOPY ||
           operation == TW_ABI_RNDV_ZCOPY;
}

ucs_status_t tw_iface_estimate(uct_iface_h iface, struct tw_abi_perf_attr *attr)
{
    const struct tw_costs *costs = tw_costs_of(tw_iface_md(iface)->device);
    ucs_status_t status = uct_base_iface_estimate_perf(iface, attr);

    if (status != UCS_OK || !(attr->field_mask & TW_ABI_HAS_OPERATION))
        return status;

    double bandwidth =
        1 / (1 / costs->bandwidth + copies_charged(attr->operation) / COPY_BANDWIDTH);

    if (attr->field_mask & TW_ABI_WANTS_BANDWIDTH)
        attr->bandwidth.dedicated = bandwidth;
    if (attr->field_mask & TW_ABI_WANTS_PATH_BANDWIDTH)
        attr->path_bandwidth.dedicated = bandwidth;
    if ((attr->field_mask & TW_ABI_WANTS_SEND_OVERHEAD) && is_zcopy(attr->operation))
        attr->send_overhead += costs->zcopy_start;
    return UCS_OK;
}
