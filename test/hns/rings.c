/* SPDX-License-Identifier: BSD-3-Clause */
/* The hns rings against the model: a QP that sends to itself. */

#include "device/hns/soft.h"
#include "rig.h"

#include <errno.h>

enum {
    DEPTH = 64,
    SLOT = 64, /* bytes in a receive WQE */
    BLANK = 0xee,
};

static const struct tw_hns_shape shape = {
    .sq_depth = DEPTH, .send_sges = 5, .rq_depth = DEPTH, .rq_segments = SLOT / 16};

static struct {
    uint8_t source[512];
    uint8_t sink[512];
} memory;

static struct tw_hns_context *context;
static struct tw_mr *mr;
static struct tw_hns_cq cq;
static struct tw_hns_qp qp;

static void post_list(struct tw_hns_qp *to, const struct ibv_sge *list, unsigned count)
{
    static struct tw_hns_segment shadows[4 * DEPTH][SLOT / 16];
    static unsigned used;

    tw_hns_rq_post(&to->rq, shadows[used++ % TW_COUNT(shadows)], list, count);
}

static void connect_to_itself(struct tw_hns_qp *new_qp)
{
    assert_int_equal(context->ops->create_qp(context, &shape, &cq, new_qp, &rig.error), 0);

    const struct tw_hns_path path = {context->gid, new_qp->sq.qpn, context->mtu};
    assert_int_equal(context->ops->connect_qp(context, new_qp, &path, &rig.error), 0);
}

static int open_rings(bool asks, bool grants)
{
    rig_reset();
    rig.device_settings.rq_inline = asks;
    rig.device_settings.soft_rq_inline = grants;
    assert_true(rig_open_device());

    struct tw_hns_device *device = tw_container_of(rig.device, struct tw_hns_device, base);
    context = device->open_context(device, &rig.error);
    mr = must_register(rig.device, &memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE);
    assert_int_equal(context->rq_inline, asks && grants);
    assert_int_equal(context->ops->create_cq(context, 2 * DEPTH, &cq, &rig.error), 0);
    connect_to_itself(&qp);
    return 0;
}

static int granted(TW_UNUSED void **state)
{
    return open_rings(true, true);
}

static int refused(TW_UNUSED void **state)
{
    return open_rings(true, false);
}

static int not_asked(TW_UNUSED void **state)
{
    return open_rings(false, true);
}

static int close_rings(TW_UNUSED void **state)
{
    context->ops->destroy_qp(context, &qp);
    context->ops->destroy_cq(context, &cq);
    context->ops->close(context);
    rig.device->ops->deregister_memory(rig.device, mr);
    rig_close_device();
    return 0;
}

static struct ibv_sge span(const uint8_t *bytes, uint32_t length)
{
    return (struct ibv_sge){(uintptr_t)bytes, length, mr->lkey};
}

static void post_receive(struct tw_hns_qp *to, uint32_t length)
{
    const struct ibv_sge sge = span(memory.sink, length);

    post_list(to, &sge, 1);
}

/* New bytes each time, in up to PIECES segments. The number of the WQE is its immediate data. */
static void post_send(struct tw_hns_qp *from, uint32_t length, unsigned pieces, uint32_t control)
{
    struct tw_hns_wqe *wqe = tw_hns_sq_begin(&from->sq, length);

    memset(memory.sink, BLANK, sizeof(memory.sink));
    for (uint32_t i = 0; i < length; i++)
        memory.source[i] = (from->sq.posted * 13 + i) % 199;
    for (uint32_t done = 0; done < length; pieces--) {
        const struct ibv_sge sge =
            span(memory.source + done, (length - done + pieces - 1) / pieces);

        tw_hns_sq_add(&from->sq, wqe, &sge);
        done += sge.length;
    }
    tw_hns_wqe_set_immediate(wqe, htobe32(from->sq.posted));
    tw_hns_sq_post(&from->sq, wqe, control);
}

static struct tw_hns_cqe take_cqe(void)
{
    context->ops->step(context);

    const struct tw_hns_cqe *next = tw_hns_cq_peek(&cq);
    assert_non_null(next);

    const struct tw_hns_cqe cqe = *next;
    tw_hns_cq_pop(&cq);
    return cqe;
}

static struct tw_hns_arrival take_arrival(enum tw_hns_status status)
{
    const struct tw_hns_cqe cqe = take_cqe();
    const struct tw_hns_arrival arrival = tw_hns_rq_complete(&qp.rq, &cqe);

    assert_true(cqe.flags & TW_HNS_CQE_RECEIVE);
    assert_int_equal(arrival.status, status);
    if ((cqe.flags & TW_HNS_OPCODE_MASK) == TW_HNS_RECEIVED_SEND_IMMEDIATE)
        assert_int_equal(be32toh(tw_hns_cqe_immediate(&cqe)), qp.sq.posted - 1);
    return arrival;
}

static void expect_blank(size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        assert_int_equal(memory.sink[i], BLANK);
}

/* Past the counts' 16 bits too, with and without immediate data, and with extended segments. */
TEST(sizes_around_the_limit_arrive_intact)
{
    for (unsigned i = 0; i < DEPTH; i++)
        post_receive(&qp, 100);
    for (uint32_t i = 0; i < 65536 + 3 * DEPTH; i++) {
        const uint32_t length = SLOT - 1 + i % 3;

        post_send(&qp, length, 1 + i % 5, i % 7 < 3 ? TW_HNS_SEND : TW_HNS_SEND_IMMEDIATE);

        const struct tw_hns_arrival arrival = take_arrival(TW_HNS_SUCCESS);
        assert_int_equal(arrival.length, length);
        assert_int_equal(arrival.in_slot != NULL, context->rq_inline && length <= SLOT);
        assert_memory_equal(arrival.in_slot ? arrival.in_slot : memory.sink, memory.source, length);
        expect_blank(arrival.in_slot ? 0 : length, 100);
        tw_hns_rq_repost(&qp.rq, &arrival);
    }
}

/* Puts an inline payload into the buffers of its list. */
static void scatter(const struct tw_hns_arrival *arrival)
{
    const struct tw_hns_segment *segment = arrival->list;
    const uint8_t *payload = arrival->in_slot;

    for (size_t done = 0; payload && done < arrival->length; segment++) {
        const size_t part = tw_min(le32toh(segment->length), arrival->length - done);

        memcpy(tw_hns_segment_start(segment), payload + done, part);
        done += part;
    }
}

TEST(a_payload_is_delivered_across_entries)
{
    const struct ibv_sge list[] = {span(memory.sink + 200, 5), span(memory.sink + 100, 0),
                                   span(memory.sink + 100, 20), span(memory.sink, 50)};

    for (uint32_t length = 0; length <= 75; length++) {
        post_list(&qp, list, TW_COUNT(list));
        post_send(&qp, length, 1, TW_HNS_SEND_IMMEDIATE);

        const struct tw_hns_arrival arrival = take_arrival(TW_HNS_SUCCESS);
        const uint32_t first = tw_min(length, 5);
        const uint32_t second = tw_min(length - first, 20);

        scatter(&arrival);
        assert_memory_equal(memory.sink + 200, memory.source, first);
        assert_memory_equal(memory.sink + 100, memory.source + first, second);
        assert_memory_equal(memory.sink, memory.source + first + second, length - first - second);
        expect_blank(length - first - second, 100);
        expect_blank(100 + second, 200);
        expect_blank(200 + first, sizeof(memory.sink));
    }
}

TEST(an_inline_payload_that_is_too_long_still_advances_the_queue)
{
    const struct ibv_sge list[] = {span(memory.sink, 4), span(memory.sink + 8, 6)};

    post_list(&qp, list, 2);
    post_list(&qp, list, 0);
    post_receive(&qp, 11);
    for (unsigned i = 0; i < 2; i++) {
        post_send(&qp, i ? 1 : 11, 1, TW_HNS_SEND);
        take_arrival(TW_HNS_LOCAL_LENGTH);
        expect_blank(0, sizeof(memory.sink));
    }
    post_send(&qp, 11, 1, TW_HNS_SEND);

    const struct tw_hns_arrival arrival = take_arrival(TW_HNS_SUCCESS);
    scatter(&arrival);
    assert_memory_equal(memory.sink, memory.source, 11);
}

TEST(an_inline_length_beyond_the_slot_is_an_error)
{
    const struct tw_hns_cqe cqe = {.flags = TW_HNS_CQE_RQ_INLINE, .length = htole32(SLOT + 1)};

    post_receive(&qp, 100);
    assert_int_equal(tw_hns_rq_complete(&qp.rq, &cqe).status, TW_HNS_LOCAL_LENGTH);
}

TEST(a_message_that_is_too_long_fails_the_qp)
{
    post_receive(&qp, 100);
    post_receive(&qp, 200);
    post_send(&qp, 101, 1, TW_HNS_SEND);
    take_arrival(TW_HNS_LOCAL_LENGTH);
    expect_blank(0, sizeof(memory.sink));
    assert_int_equal(context->ops->flush_qp(context, &qp, &rig.error), 0);
    take_arrival(TW_HNS_FLUSHED);
    assert_null(tw_hns_cq_peek(&cq));
}

TEST(a_reused_slot_keeps_nothing)
{
    const struct ibv_sge list[] = {span(memory.sink + 100, 30), span(memory.sink + 200, 30),
                                   span(memory.sink + 300, 30)};
    const struct ibv_sge small = span(memory.sink, 8);
    const struct tw_hns_segment expected[SLOT / 16] = {tw_hns_segment_of(&small),
                                                       {.length = htole32(TW_HNS_LIST_END)}};

    for (unsigned i = 0; i < DEPTH; i++) {
        post_list(&qp, list, TW_COUNT(list));
        post_send(&qp, SLOT, 1, TW_HNS_SEND);
        assert_non_null(take_arrival(TW_HNS_SUCCESS).in_slot);
    }
    for (unsigned i = 0; i < DEPTH; i++)
        post_list(&qp, &small, 1);
    for (unsigned i = 0; i < DEPTH; i++) {
        const uint32_t length = 1 + i;

        assert_memory_equal(&qp.rq.ring[tw_hns_rq_slot(&qp.rq, i)], expected, SLOT);
        post_send(&qp, length, 1, TW_HNS_SEND);

        const struct tw_hns_arrival arrival =
            take_arrival(length <= small.length ? TW_HNS_SUCCESS : TW_HNS_LOCAL_LENGTH);
        tw_hns_rq_repost(&qp.rq, &arrival);
        assert_memory_equal(arrival.in_slot, expected, SLOT);
    }
}

static void expect_send_status(uint32_t number, enum tw_hns_status status)
{
    const struct tw_hns_cqe cqe = take_cqe();

    assert_false(cqe.flags & TW_HNS_CQE_RECEIVE);
    assert_int_equal(cqe.status, status);
    assert_int_equal(tw_hns_sq_complete(&qp.sq, &cqe), number);
}

TEST(only_a_move_to_err_flushes)
{
    mr->lkey ^= 1;
    post_send(&qp, 8, 1, TW_HNS_SEND);
    mr->lkey ^= 1;
    post_send(&qp, 8, 1, TW_HNS_SEND);
    expect_send_status(0, TW_HNS_LOCAL_PROTECTION);
    assert_null(tw_hns_cq_peek(&cq));
    assert_int_equal(context->ops->flush_qp(context, &qp, &rig.error), 0);
    expect_send_status(1, TW_HNS_FLUSHED);
}

TEST(a_wqe_of_another_lap_is_refused)
{
    qp.sq.doorbell(qp.sq.handle, tw_hns_doorbell(TW_HNS_DOORBELL_SEND, qp.sq.qpn, 1));
    expect_send_status(0, TW_HNS_LOCAL_OPERATION);
}

TEST(a_long_inline_send_is_refused)
{
    post_send(&qp, TW_HNS_WQE_BYTES + 1, 1, TW_HNS_SEND | TW_HNS_WQE_INLINE);
    expect_send_status(0, TW_HNS_LOCAL_LENGTH);
}

TEST(a_full_cq_overruns)
{
    for (uint32_t i = 0; i <= cq.depth; i++) {
        assert_null(context->fault);
        post_send(&qp, 0, 1, TW_HNS_WRITE | TW_HNS_WQE_SIGNALED);
    }
    assert_non_null(context->fault);
}

/* The entries straddle the end of the ring, where the owner bit changes. */
TEST(cleaning_keeps_the_other_cqes_in_order)
{
    const uint32_t start = cq.depth - 5;
    struct tw_hns_qp other;

    connect_to_itself(&other);
    for (uint32_t i = 0; i < start + 6; i++) {
        post_send(&qp, 0, 1, TW_HNS_WRITE | TW_HNS_WQE_SIGNALED);
        if (i < start)
            expect_send_status(i, TW_HNS_SUCCESS);
        else
            post_send(&other, 0, 1, TW_HNS_WRITE | TW_HNS_WQE_SIGNALED);
    }
    context->ops->destroy_qp(context, &other);
    tw_hns_cq_clean(&cq, other.sq.qpn);
    for (uint32_t i = start; i < start + 6; i++)
        expect_send_status(i, TW_HNS_SUCCESS);
    assert_null(tw_hns_cq_peek(&cq));
}

TEST(the_model_refuses_ud)
{
    struct sn_hns_qp_attr attr = ((struct sn_hns_qp *)qp.sq.handle)->attr;
    struct sn_hns_qp datagram;

    attr.type = IBV_QPT_UD;
    assert_int_equal(sn_hns_qp_init(&datagram, tw_hns_soft_nic(context), &attr, &rig.error), -1);
    assert_int_equal(rig.error.code, EOPNOTSUPP);
}

#define MODE_CASE(function, mode)                                                                  \
    {                                                                                              \
#function ", " #mode, function, mode, close_rings, NULL                                    \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODE_CASE(sizes_around_the_limit_arrive_intact, granted),
        MODE_CASE(sizes_around_the_limit_arrive_intact, refused),
        MODE_CASE(sizes_around_the_limit_arrive_intact, not_asked),
        MODE_CASE(a_payload_is_delivered_across_entries, granted),
        MODE_CASE(a_payload_is_delivered_across_entries, refused),
        MODE_CASE(an_inline_payload_that_is_too_long_still_advances_the_queue, granted),
        MODE_CASE(a_message_that_is_too_long_fails_the_qp, granted),
        MODE_CASE(an_inline_length_beyond_the_slot_is_an_error, granted),
        MODE_CASE(a_reused_slot_keeps_nothing, granted),
        MODE_CASE(only_a_move_to_err_flushes, granted),
        MODE_CASE(a_wqe_of_another_lap_is_refused, granted),
        MODE_CASE(a_long_inline_send_is_refused, granted),
        MODE_CASE(a_full_cq_overruns, granted),
        MODE_CASE(cleaning_keeps_the_other_cqes_in_order, granted),
        MODE_CASE(the_model_refuses_ud, granted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
