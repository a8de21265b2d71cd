/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates hns queues on the software NIC, as the kernel does on a real one. */

#include "device/hns/soft.h"

#include "device/soft.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A page takes memory only once it is used, and most connections leave much of theirs unused. */
static void *map_queue(size_t size, struct tw_error *error)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory != MAP_FAILED)
        return memory;
    tw_error_set_errno(error, "cannot map %zu bytes for a queue", size);
    return NULL;
}

static bool step(struct tw_hns_context *context)
{
    return sn_port_step(&tw_hns_soft_nic(context)->port);
}

/* Only a step or a doorbell writes a CQE, and whatever gives a step work wakes the port. */
static bool arm(struct tw_hns_context *context, TW_UNUSED struct tw_hns_cq *cqs,
                TW_UNUSED unsigned count)
{
    return sn_port_arm(&tw_hns_soft_nic(context)->port);
}

static void destroy_cq(TW_UNUSED struct tw_hns_context *context, struct tw_hns_cq *cq)
{
    munmap(cq->ring, tw_hns_cq_size(cq->depth));
    free(cq->handle);
}

static int create_cq(struct tw_hns_context *context, uint32_t depth, struct tw_hns_cq *cq,
                     struct tw_error *error)
{
    void *memory = map_queue(tw_hns_cq_size(depth), error);

    if (!memory)
        return -1;
    tw_hns_cq_init(cq, depth, memory);

    const struct sn_hns_cq_attr attr = {.ring = cq->ring, .depth = depth, .record = cq->record};

    cq->handle = tw_allocate(sizeof(struct sn_hns_cq), error);
    if (!cq->handle || sn_hns_cq_init(cq->handle, tw_hns_soft_nic(context), &attr, error)) {
        destroy_cq(context, cq);
        return -1;
    }
    return 0;
}

/* A request may be posted between arming and sleeping, and its CQE must end that sleep. */
static void ring_doorbell(void *handle, __le64 value)
{
    struct sn_hns_qp *qp = handle;
    const uint32_t produced = qp->attr.send_cq->produced;

    sn_hns_qp_ring(qp, tw_hns_doorbell_parameter(value));
    if (tw_unlikely(qp->attr.send_cq->produced != produced))
        sn_inbox_wake(qp->nic->port.inbox.header);
}

static void free_qp(struct tw_hns_qp *qp)
{
    munmap(qp->sq.ring, tw_hns_buffer_size(&qp->shape));
    free(qp->sq.handle);
}

static int create_qp(struct tw_hns_context *context, const struct tw_hns_shape *shape,
                     struct tw_hns_cq *cq, struct tw_hns_qp *qp, struct tw_error *error)
{
    const size_t tail_offset = tw_align_up(sizeof(struct sn_hns_qp), TW_CACHE_LINE);
    struct sn_hns_qp *model = tw_allocate(tail_offset + tw_hns_qp_tail_size(shape), error);
    void *memory = model ? map_queue(tw_hns_buffer_size(shape), error) : NULL;

    if (!memory) {
        free(model);
        return -1;
    }
    tw_hns_qp_init(qp, shape, memory, (char *)model + tail_offset);
    qp->sq.handle = model;

    const struct sn_hns_qp_attr attr = {
        .type = IBV_QPT_RC,
        .pd = TW_SOFT_PD,
        .buffer = memory,
        .shape = *shape,
        .sq_record = qp->sq.record,
        .rq_record = qp->rq.record,
        .send_cq = cq->handle,
        .recv_cq = cq->handle,
        .rq_inline = context->rq_inline,
        .access = TW_SOFT_REMOTE_ACCESS,
    };
    if (sn_hns_qp_init(model, tw_hns_soft_nic(context), &attr, error)) {
        free_qp(qp);
        return -1;
    }
    qp->sq.qpn = model->qpn;
    qp->sq.doorbell = ring_doorbell;
    return sn_hns_qp_modify(model, IBV_QPS_INIT, error); /* which RESET always allows */
}

static int connect_qp(TW_UNUSED struct tw_hns_context *context, struct tw_hns_qp *qp,
                      const struct tw_hns_path *path, struct tw_error *error)
{
    struct sn_hns_qp *model = qp->sq.handle;

    model->attr.remote_lid = sn_gid_lid(path->gid.raw);
    model->attr.remote_qpn = path->qpn;
    if (sn_hns_qp_modify(model, IBV_QPS_RTR, error))
        return -1;
    return sn_hns_qp_modify(model, IBV_QPS_RTS, error);
}

static int reach(struct tw_hns_context *context, const struct tw_hns_qp *qp, struct tw_error *error)
{
    const struct sn_hns_qp_attr *attr = &((const struct sn_hns_qp *)qp->sq.handle)->attr;

    return tw_soft_reach(&tw_hns_soft_nic(context)->port,
                         sn_address_node(attr->remote_lid, attr->remote_qpn), error);
}

static int flush_qp(TW_UNUSED struct tw_hns_context *context, struct tw_hns_qp *qp,
                    struct tw_error *error)
{
    return sn_hns_qp_modify(qp->sq.handle, IBV_QPS_ERR, error);
}

static void destroy_qp(TW_UNUSED struct tw_hns_context *context, struct tw_hns_qp *qp)
{
    sn_hns_qp_destroy(qp->sq.handle);
    free_qp(qp);
}

static void close_context(struct tw_hns_context *context)
{
    sn_port_close(&tw_hns_soft_nic(context)->port);
    free(context);
}

static const struct tw_hns_context_ops context_ops = {
    .close = close_context,
    .step = step,
    .arm = arm,
    .reach = reach,
    .flush_qp = flush_qp,
    .create_cq = create_cq,
    .destroy_cq = destroy_cq,
    .create_qp = create_qp,
    .connect_qp = connect_qp,
    .destroy_qp = destroy_qp,
};

static struct tw_hns_context *open_context(struct tw_hns_device *device, struct tw_error *error)
{
    struct tw_hns_soft_context *context = tw_allocate(sizeof(*context), error);

    if (!context)
        return NULL;
    const struct sn_port_attr attr = tw_soft_port_attr(&device->base, &context->base.fault);

    if (sn_hns_open(&context->nic, &attr, error)) {
        free(context);
        return NULL;
    }
    context->base = (struct tw_hns_context){
        .ops = &context_ops,
        .gid.global.interface_id = htobe64(sn_node_lid(context->nic.port.node)),
        .mtu = IBV_MTU_4096,
        .rq_inline = device->rq_inline,
        .has_atomics = true,
        .max_cq_depth = TW_HNS_MAX_CQES,
        .path_bytes = SN_USUAL_DATA_SIZE,
        .path_messages = SN_CELLS,
        .event_fd = sn_port_wake_fd(&context->nic.port),
        .fault_fd = -1,
    };
    return &context->base;
}

static int init(struct tw_device *base, const struct tw_device_settings *settings,
                TW_UNUSED struct tw_error *error)
{
    struct tw_hns_device *device = tw_container_of(base, struct tw_hns_device, base);

    device->open_context = open_context;
    device->asks_rq_inline = settings->rq_inline;
    device->rq_inline = settings->rq_inline && settings->soft_rq_inline;
    return 0;
}

const struct tw_soft_family tw_hns_soft_family = {
    .name = "soft-hns",
    .family = TW_FAMILY_HNS,
    .longest_send = SN_LONGEST_SURE_SEND,
    .one_sided_needs_calls = true, /* to connect, and for the atomics that hip08 lacks */
    .device_size = sizeof(struct tw_hns_device),
    .init = init,
    .describe = tw_hns_describe,
};
