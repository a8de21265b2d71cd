/* SPDX-License-Identifier: BSD-3-Clause */
/* A ConnectX's queues, one initiator sending to a target beside it. */

#include "device/mlx5/verbs.h"
#include "test/harness/unit.h"

#include <poll.h>

#define DEPTH       64
#define BUFFER_SIZE 128
#define KEY         0x1122334455667788
#define PATIENCE_MS 10000

static struct tw_error error;
static struct tw_device *device;
static struct tw_mlx5_context *context;
static struct tw_mlx5_cq send_cq, receive_cq;
static struct tw_mlx5_srq srq;
static struct tw_mlx5_sq sq;
static struct tw_mr *mr;
static void *target;
static uint32_t number;
static const char *expected_fault;
static uint8_t buffers[DEPTH][BUFFER_SIZE];

/* The tests share their queues, so none can follow a failed step. */
static void succeed(bool condition)
{
    if (condition)
        return;
    print_error("%s\n", error.text);
    exit(EXIT_FAILURE);
}

static int set_up(void **state TW_UNUSED)
{
    device = tw_verbs_driver.open("mlx5_0:1", &(struct tw_device_settings){0}, &error);
    succeed(device);

    struct tw_mlx5_device *mlx5 = tw_container_of(device, struct tw_mlx5_device, base);
    const struct tw_mlx5_target_attr attr = {&srq, &receive_cq, KEY};

    context = mlx5->open_context(mlx5, 1000, &error);
    succeed(context);
    succeed(!context->ops->create_cq(context, DEPTH, &send_cq, &error));
    succeed(!context->ops->create_cq(context, DEPTH, &receive_cq, &error));
    succeed(
        !context->ops->create_srq(context, DEPTH, context->max_tags, &receive_cq, &srq, &error));
    mr = device->ops->register_memory(device, buffers, sizeof(buffers), IBV_ACCESS_LOCAL_WRITE,
                                      &error);
    succeed(mr);
    tw_mlx5_srq_format(&srq, buffers, BUFFER_SIZE, mr->lkey);
    tw_mlx5_srq_top_up(&srq, srq.depth);
    succeed(!context->ops->create_initiator(context, DEPTH, &send_cq, &sq, &error));
    target = context->ops->create_target(context, &attr, &error);
    succeed(target);
    number = 0;
    succeed(!context->ops->modify_target(context, target, IBV_QPS_INIT, &number, &error));
    assert_int_equal(number, 0);
    succeed(!context->ops->modify_target(context, target, IBV_QPS_RTR, &number, &error));
    assert_int_not_equal(number, 0);
    return 0;
}

static int tear_down(void **state TW_UNUSED)
{
    context->ops->destroy_target(context, target);
    context->ops->destroy_sq(context, &sq);
    context->ops->destroy_srq(context, &srq);
    context->ops->destroy_cq(context, &receive_cq);
    context->ops->destroy_cq(context, &send_cq);
    device->ops->deregister_memory(device, mr);
    context->ops->close(context);
    device->ops->close(device);
    return 0;
}

/* A message of LENGTH bytes, without a tag, that ends in MARK. */
static void post(uint64_t key, uint8_t mark, uint32_t length)
{
    uint8_t *wqe = tw_mlx5_sq_begin(&sq);
    uint8_t *next = wqe + sizeof(struct mlx5_wqe_ctrl_seg);
    const __be32 inline_header = htobe32(MLX5_INLINE_SEG | length);
    struct mlx5_wqe_av av;

    succeed(!context->ops->route(context, &context->location, number, &av, &error));
    av.key.dc_key = htobe64(key);
    av.dqp_dct =
        htobe32(number | (context->av_size > TW_MLX5_AV_COMPACT ? MLX5_EXTENDED_UD_AV : 0));
    next = mempcpy(next, &av, context->av_size);
    next = mempcpy(next, &inline_header, sizeof(inline_header));
    memset(next, IBV_TMH_NO_TAG, length);
    next[length - 1] = mark;
    tw_mlx5_sq_post(&sq, wqe, next + length - wqe, MLX5_OPCODE_SEND, MLX5_WQE_CTRL_CQ_UPDATE, 0);
}

static bool is_readable(int milliseconds)
{
    return poll(&(struct pollfd){context->event_fd, POLLIN, 0}, 1, milliseconds) == 1;
}

static bool arm(struct tw_mlx5_cq *cq)
{
    return context->ops->arm(context, &cq, 1);
}

/* Sleeps until there is one, so a lost wake-up fails the test. */
static struct mlx5_cqe64 take(struct tw_mlx5_cq *cq)
{
    for (int tries = 0; tries < 100 && arm(cq); tries++)
        assert_true(is_readable(PATIENCE_MS));
    assert_non_null(tw_mlx5_cq_peek(cq));

    const struct mlx5_cqe64 cqe = *tw_mlx5_cq_peek(cq);

    tw_mlx5_cq_pop(cq);
    return cqe;
}

static void finish(uint8_t mark, uint32_t length)
{
    const struct mlx5_cqe64 sent = take(&send_cq);
    const struct mlx5_cqe64 received = take(&receive_cq);
    const uint16_t index = be16toh(received.wqe_counter);

    assert_int_equal(tw_mlx5_cqe_opcode(&sent), MLX5_CQE_REQ);
    tw_mlx5_sq_complete(&sq, be16toh(sent.wqe_counter));
    assert_int_equal(be32toh(received.byte_cnt), length);
    assert_int_equal(buffers[index][length - 1], mark);
    tw_mlx5_srq_recycle(&srq, index);
}

static void messages_of_one_to_three_blocks_go_round_every_ring(void **state TW_UNUSED)
{
    for (unsigned i = 1; i <= 3 * DEPTH; i++) {
        const uint32_t length = 2 + i * 7 % (BUFFER_SIZE - 4);

        post(KEY, i, length);
        finish(i, length);
    }
}

static void an_armed_queue_is_quiet_until_a_completion(void **state TW_UNUSED)
{
    assert_true(arm(&receive_cq));
    assert_false(is_readable(20));
    post(KEY, 1, 40);
    assert_true(is_readable(PATIENCE_MS));
    assert_false(arm(&receive_cq));
    finish(1, 40);
}

static void a_failed_initiator_works_again_after_a_reset(void **state TW_UNUSED)
{
    post(KEY + 1, 1, 40);

    const struct mlx5_cqe64 refused = take(&send_cq);

    assert_int_equal(tw_mlx5_cqe_opcode(&refused), MLX5_CQE_REQ_ERR);
    succeed(!context->ops->reset_initiator(context, &sq, &error));
    post(KEY, 2, 40);
    finish(2, 40);
}

static void a_peer_on_another_link_layer_is_refused(void **state TW_UNUSED)
{
    struct tw_mlx5_location other = {.lid = context->location.lid ? 0 : htobe16(1)};
    struct mlx5_wqe_av av;

    assert_int_equal(context->ops->route(context, &other, number, &av, &error), -1);
    assert_non_null(strstr(error.text, "RoCE"));
    assert_non_null(strstr(error.text, "InfiniBand"));
}

static void a_target_does_not_go_back(void **state TW_UNUSED)
{
    assert_int_equal(context->ops->modify_target(context, target, IBV_QPS_INIT, &number, &error),
                     -1);
    post(KEY, 3, 40);
    finish(3, 40);
}

/* Under an emulator that raises the event. */
static void a_fatal_event_wakes_the_sleeper_with_its_cause(void **state TW_UNUSED)
{
    assert_true(is_readable(PATIENCE_MS));
    assert_false(arm(&receive_cq));
    context->ops->step(context);
    assert_string_equal(context->fault, expected_fault);
    assert_true(arm(&receive_cq));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest fatal[] = {CASE(a_fatal_event_wakes_the_sleeper_with_its_cause)};
    const struct CMUnitTest healthy[] = {
        CASE(messages_of_one_to_three_blocks_go_round_every_ring),
        CASE(an_armed_queue_is_quiet_until_a_completion),
        CASE(a_failed_initiator_works_again_after_a_reset),
        CASE(a_peer_on_another_link_layer_is_refused),
        CASE(a_target_does_not_go_back),
    };

    expected_fault = argv[1];
    if (argc > 1)
        return cmocka_run_group_tests(fatal, NULL, NULL);
    return cmocka_run_group_tests(healthy, NULL, NULL);
}
