/* SPDX-License-Identifier: BSD-3-Clause */
/* An iface's share of an hns NIC: its completion queues and their channel. */

#include "device/hns/verbs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct kernel_cq {
    uint32_t handle;
    uint32_t number;
    unsigned events;
};

uint32_t tw_hns_verbs_cq_handle(const struct tw_hns_cq *cq)
{
    return ((const struct kernel_cq *)cq->handle)->handle;
}

static void destroy_kernel_cq(struct tw_hns_verbs_context *context, const struct kernel_cq *kernel)
{
    struct ib_uverbs_destroy_cq request = {.cq_handle = kernel->handle};
    struct ib_uverbs_destroy_cq_resp response;

    tw_uverbs_execute(context->device->fd,
                      (struct tw_uverbs_command){IB_USER_VERBS_CMD_DESTROY_CQ,
                                                 .request = TW_UVERBS_PART(request),
                                                 .response = TW_UVERBS_PART(response)});
}

static int create_kernel_cq(struct tw_hns_verbs_context *context, const struct tw_hns_cq *cq,
                            struct kernel_cq *kernel, struct tw_error *error)
{
    const char *name = context->nic->device.name;
    struct ib_uverbs_create_cq request = {
        .user_handle = (uintptr_t)kernel, .cqe = cq->depth, .comp_channel = context->base.event_fd};
    struct ib_uverbs_create_cq_resp response;
    struct hns_roce_ib_create_cq rings = {.buf_addr = (uintptr_t)cq->ring,
                                          .db_addr = (uintptr_t)cq->record,
                                          .cqe_size = sizeof(*cq->ring)};
    struct hns_roce_ib_create_cq_resp grant;

    if (tw_uverbs_execute(context->device->fd,
                          (struct tw_uverbs_command){IB_USER_VERBS_CMD_CREATE_CQ,
                                                     TW_UVERBS_PART(request),
                                                     TW_UVERBS_PART(response),
                                                     TW_UVERBS_PART(rings), TW_UVERBS_PART(grant)}))
        return tw_fail_pinning(error, "cannot create a CQ of %u entries on %s", cq->depth, name);
    *kernel = (struct kernel_cq){.handle = response.cq_handle, .number = grant.cqn};
    if (!(grant.cap_flags & HNS_ROCE_CQ_FLAG_RECORD_DB) || response.cqe + 1 != cq->depth) {
        destroy_kernel_cq(context, kernel);
        return tw_fail(error, EOPNOTSUPP,
                       "%s gave a CQ of %u entries with flags %#llx; Tagwire needs %u and a "
                       "doorbell record",
                       name, response.cqe + 1, (unsigned long long)grant.cap_flags, cq->depth);
    }
    return 0;
}

static void free_cq(struct tw_hns_cq *cq)
{
    tw_verbs_ring_free(cq->ring, tw_hns_cq_size(cq->depth));
    free(cq->handle);
}

static int create_cq(struct tw_hns_context *base, uint32_t depth, struct tw_hns_cq *cq,
                     struct tw_error *error)
{
    struct tw_hns_verbs_context *context = tw_hns_verbs_context_of(base);
    struct kernel_cq *kernel = malloc(sizeof(*kernel));
    void *ring =
        kernel ? tw_verbs_ring_alloc(&context->nic->locality, tw_hns_cq_size(depth)) : NULL;

    if (!ring) {
        free(kernel);
        return tw_fail_errno(error, "cannot allocate a CQ of %u entries", depth);
    }
    tw_hns_cq_init(cq, depth, ring);
    cq->handle = kernel;
    if (create_kernel_cq(context, cq, kernel, error)) {
        free_cq(cq);
        return -1;
    }
    return 0;
}

static void destroy_cq(struct tw_hns_context *base, struct tw_hns_cq *cq)
{
    destroy_kernel_cq(tw_hns_verbs_context_of(base), cq->handle);
    free_cq(cq);
}

static bool step(struct tw_hns_context *base)
{
    base->fault = tw_verbs_events_fault(&tw_hns_verbs_context_of(base)->nic->events);
    return false;
}

static bool arm(struct tw_hns_context *base, struct tw_hns_cq *cqs, unsigned count)
{
    volatile __le64 *doorbell = tw_hns_verbs_doorbell(tw_hns_verbs_context_of(base)->device);
    struct ib_uverbs_comp_event_desc event;

    while (read(base->event_fd, &event, sizeof(event)) == sizeof(event))
        ((struct kernel_cq *)(uintptr_t)event.cq_handle)->events++;
    for (const struct tw_hns_cq *cq = cqs; cq < cqs + count; cq++) {
        const struct kernel_cq *kernel = cq->handle;
        const uint32_t sequence = (kernel->events + 1) & 3;

        *doorbell = tw_hns_doorbell(TW_HNS_DOORBELL_ARM, kernel->number,
                                    sequence << TW_HNS_DOORBELL_SEQUENCE_SHIFT |
                                        (cq->consumed & (2 * cq->depth - 1)));
    }
    return true;
}

static void close_context(struct tw_hns_context *base)
{
    close(base->event_fd);
    free(tw_hns_verbs_context_of(base));
}

static const struct tw_hns_context_ops ops = {
    .close = close_context,
    .step = step,
    .arm = arm,
    .flush_qp = tw_hns_verbs_flush_qp,
    .create_cq = create_cq,
    .destroy_cq = destroy_cq,
    .create_qp = tw_hns_verbs_create_qp,
    .connect_qp = tw_hns_verbs_connect_qp,
    .destroy_qp = tw_hns_verbs_destroy_qp,
};

static int create_channel(const struct tw_hns_verbs_device *device)
{
    struct ib_uverbs_create_comp_channel request = {0};
    struct ib_uverbs_create_comp_channel_resp response;

    if (tw_uverbs_execute(device->fd,
                          (struct tw_uverbs_command){IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL,
                                                     .request = TW_UVERBS_PART(request),
                                                     .response = TW_UVERBS_PART(response)}))
        return -1;
    fcntl(response.fd, F_SETFL, O_NONBLOCK);
    return response.fd;
}

struct tw_hns_context *tw_hns_verbs_open_context(struct tw_hns_device *device,
                                                 struct tw_error *error)
{
    struct tw_hns_verbs_device *own = tw_container_of(device, struct tw_hns_verbs_device, base);
    struct tw_verbs_nic *nic = tw_verbs_nic_of(&device->base);
    struct tw_hns_verbs_context *context = malloc(sizeof(*context));
    const int channel = context ? create_channel(own) : -1;

    if (channel < 0) {
        tw_error_set_errno(error, "cannot create a completion channel on %s", device->base.name);
        free(context);
        return NULL;
    }
    context->device = own;
    context->nic = nic;
    context->base = (struct tw_hns_context){
        .ops = &ops,
        .gid = nic->port.gid.gid,
        .mtu = nic->port.attr.active_mtu,
        .interface = nic->port.gid.ndev_ifindex,
        .rq_inline = device->rq_inline,
        .has_atomics = nic->attr.atomic_cap != IBV_ATOMIC_NONE,
        .max_cq_depth = tw_power_of_two_at_least(nic->attr.max_cqe + 1) / 2,
        .event_fd = channel,
        .fault_fd = nic->events.fault_fd,
    };
    return &context->base;
}
