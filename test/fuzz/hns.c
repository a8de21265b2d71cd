/* SPDX-License-Identifier: BSD-3-Clause */
/* For the fuzzer: an hns QP that is connected to itself. */

#include "device/hns/soft.h"
#include "test/fuzz/family.h"

#define DEPTH 64

static const struct tw_hns_shape shape = {
    .sq_depth = DEPTH, .send_sges = 4, .rq_depth = DEPTH, .rq_segments = 4};

static struct tw_device *device;
static struct tw_hns_context *context;
static struct tw_hns_cq cq;
static struct tw_hns_qp qp;
static struct tw_error error;
static void (*true_doorbell)(void *handle, __le64 value);

static void mutating_doorbell(void *handle, __le64 value)
{
    struct tw_hns_wqe *wqe = &qp.sq.ring[(qp.sq.posted - 1) % DEPTH];

    fuzz_mutate(wqe, sizeof(*wqe));
    wqe->control |= htole32(TW_HNS_WQE_SIGNALED);
    true_doorbell(handle, value);
}

static void create_qp(void)
{
    assert_works(context->ops->create_qp(context, &shape, &cq, &qp, &error), error);
    const struct tw_hns_path path = {context->gid, qp.sq.qpn, context->mtu};
    assert_works(context->ops->connect_qp(context, &qp, &path, &error), error);
    true_doorbell = qp.sq.doorbell;
    qp.sq.doorbell = mutating_doorbell;
}

static struct sn_port *open_queues(void)
{
    const struct tw_device_settings settings = {
        .name = "soft-hns", .cross_memory = true, .rq_inline = true, .soft_rq_inline = true};

    assert_works(!(device = tw_device_open(&settings, &error)), error);
    struct tw_hns_device *hns = tw_container_of(device, struct tw_hns_device, base);
    context = hns->open_context(hns, &error);
    if (!context)
        fuzz_give_up(&error);
    assert_works(context->ops->create_cq(context, 2 * DEPTH, &cq, &error), error);
    create_qp();
    zones_open(device, LOCAL_KEYS);
    return &tw_hns_soft_nic(context)->port;
}

static void close_queues(void)
{
    zones_close();
    context->ops->destroy_qp(context, &qp);
    context->ops->destroy_cq(context, &cq);
    context->ops->close(context);
    device->ops->close(device);
}

static size_t compose(TW_UNUSED uint8_t message[FUZZ_LONGEST], struct sn_packet *packet)
{
    packet->target = packet->source_qp = sn_qpn_index(qp.sq.qpn);
    return fuzz_below(FUZZ_LONGEST / 2);
}

/* Takes all CQEs. Gives the status of the send among them, or -1. */
static int take_cqes(void)
{
    int status = -1;

    for (const struct tw_hns_cqe *cqe; (cqe = tw_hns_cq_peek(&cq)); tw_hns_cq_pop(&cq)) {
        if (cqe->flags & TW_HNS_CQE_RECEIVE) {
            tw_hns_rq_complete(&qp.rq, cqe);
        } else {
            tw_hns_sq_complete(&qp.sq, cqe);
            status = cqe->status;
        }
    }
    return status;
}

static bool post(void)
{
    const unsigned opcode = (const uint8_t[]){TW_HNS_SEND, TW_HNS_WRITE, TW_HNS_WRITE_IMMEDIATE,
                                              TW_HNS_READ, TW_HNS_FETCH_ADD}[fuzz_below(5)];
    const bool is_atomic = opcode == TW_HNS_FETCH_ADD;
    const struct ibv_sge remote = zones_pick(FUZZ_LONGEST);
    struct tw_hns_wqe *wqe = tw_hns_sq_begin(&qp.sq, 0);

    for (unsigned count = is_atomic ? 1 : 1 + fuzz_below(4); count > 0; count--) {
        const struct ibv_sge local = zones_pick(is_atomic ? 8 : remote.length / 4 + 1);

        tw_hns_sq_add(&qp.sq, wqe, &local);
        wqe->length = htole32(le32toh(wqe->length) + local.length);
    }
    tw_hns_wqe_set_remote(wqe, remote.addr, remote.lkey);
    tw_hns_sq_post(&qp.sq, wqe, opcode | (fuzz_below(8) ? 0 : TW_HNS_WQE_INLINE));
    for (int step = 0; step < 4; step++)
        context->ops->step(context);

    const int status = take_cqes();
    assert_int_not_equal(status, -1);
    return status == 0;
}

static void recover(void)
{
    take_cqes();
    assert_null(context->fault);
    if (((struct sn_hns_qp *)qp.sq.handle)->state == IBV_QPS_ERR) {
        context->ops->destroy_qp(context, &qp);
        create_qp();
    }
    if (qp.rq.posted == qp.rq.completed) {
        static struct tw_hns_segment shadow[4];
        const struct ibv_sge list[] = {zones_pick(FUZZ_LONGEST), zones_pick(FUZZ_LONGEST)};

        tw_hns_rq_post(&qp.rq, shadow, list, TW_COUNT(list));
    }
}

const struct family family_hns = {"hns", open_queues, close_queues, post, recover, compose};
