/* SPDX-License-Identifier: BSD-3-Clause */
/* Bare mlx5 queues on the software NIC, with an initiator that sends to their own target. */

#include "test/harness/rings.h"

#include "test/harness/unit.h"

struct rings *rings_create(unsigned tags, unsigned recv_cq_depth)
{
    struct rings *rings = aligned_alloc(_Alignof(struct rings), sizeof(*rings));
    struct tw_error error;

    memset(rings, 0, sizeof(*rings));
    rings->device = tw_device_open(
        &(struct tw_device_settings){.name = "soft-mlx5", .cross_memory = true}, &error);
    assert_works(!rings->device, error);
    struct tw_mlx5_device *device = tw_container_of(rings->device, struct tw_mlx5_device, base);
    struct tw_mlx5_context *context = rings->context = device->open_context(device, tags, &error);
    assert_works(!context, error);

    rings->mr =
        must_register(rings->device, rings->buffers, sizeof(rings->buffers) + sizeof(rings->memory),
                      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
    assert_works(context->ops->create_cq(context, recv_cq_depth, &rings->recv_cq, &error), error);
    assert_works(context->ops->create_cq(context, RINGS_SQ_DEPTH, &rings->send_cq, &error), error);
    assert_works(context->ops->create_srq(context, RINGS_SRQ_DEPTH, tags, &rings->recv_cq,
                                          &rings->srq, &error),
                 error);
    tw_mlx5_srq_format(&rings->srq, rings->buffers, RINGS_BUFFER_SIZE, rings->mr->lkey);
    tw_mlx5_srq_top_up(&rings->srq, rings->srq.depth);
    assert_works(context->ops->create_command_queue(context, tw_taglist_command_depth(tags),
                                                    &rings->srq, &rings->recv_cq, &rings->commands,
                                                    &error),
                 error);
    assert_works(tw_taglist_init(&rings->list, &rings->commands, tags, &error), error);
    assert_works(context->ops->create_initiator(context, RINGS_SQ_DEPTH, &rings->send_cq,
                                                &rings->initiator, &error),
                 error);
    assert_works(tw_dc_target_create(&rings->target, context, &rings->srq, &rings->recv_cq, &error),
                 error);
    return rings;
}

void rings_start_target(struct rings *rings)
{
    struct tw_dc_address address;
    struct tw_error error;

    assert_works(tw_dc_target_modify(&rings->target, IBV_QPS_INIT, &error), error);
    assert_works(tw_dc_target_modify(&rings->target, IBV_QPS_RTR, &error), error);
    assert_works(tw_dc_target_get_address(&rings->target, &address, &error), error);
    rings->av = (struct mlx5_wqe_av){
        .key.dc_key = address.access_key, .dqp_dct = address.number, .rlid = address.location.lid};
}

struct rings *rings_open(unsigned tags)
{
    struct rings *rings = rings_create(tags, 1024);

    rings_start_target(rings);
    return rings;
}

void rings_close(struct rings *rings)
{
    struct tw_mlx5_context *context = rings->context;

    if (rings->target.handle)
        tw_dc_target_destroy(&rings->target);
    context->ops->destroy_sq(context, &rings->initiator);
    tw_taglist_destroy(&rings->list);
    context->ops->destroy_sq(context, &rings->commands);
    context->ops->destroy_srq(context, &rings->srq);
    context->ops->destroy_cq(context, &rings->send_cq);
    context->ops->destroy_cq(context, &rings->recv_cq);
    context->ops->close(context);
    rings->device->ops->deregister_memory(rings->device, rings->mr);
    rings->device->ops->close(rings->device);
    free(rings);
}

uint8_t *rings_begin(struct rings *rings, uint8_t **next)
{
    uint8_t *wqe = tw_mlx5_sq_begin(&rings->initiator);

    *next = mempcpy(wqe + sizeof(struct mlx5_wqe_ctrl_seg), &rings->av, TW_MLX5_AV_COMPACT);
    return wqe;
}

int rings_finish(struct rings *rings, uint8_t *wqe, const uint8_t *end, unsigned opcode)
{
    struct tw_mlx5_sq *sq = &rings->initiator;
    struct tw_error error;

    tw_mlx5_sq_post(sq, wqe, end - wqe, opcode, MLX5_WQE_CTRL_CQ_UPDATE, 0);
    for (int steps = 0; steps < 4; steps++)
        rings->context->ops->step(rings->context);

    const struct mlx5_cqe64 *cqe = tw_mlx5_cq_peek(&rings->send_cq);
    assert_non_null(cqe);
    const int syndrome = tw_mlx5_cqe_opcode(cqe) == MLX5_CQE_REQ ? 0 : tw_mlx5_cqe_syndrome(cqe);
    tw_mlx5_cq_pop(&rings->send_cq);
    sq->completed = sq->posted;
    if (syndrome) {
        assert_works(rings->context->ops->reset_initiator(rings->context, sq, &error), error);
        sq->posted = sq->completed = 0;
    }
    return syndrome;
}

void rings_send(struct rings *rings, uint8_t opcode, uint64_t tag, size_t payload_length)
{
    struct {
        struct ibv_tmh tmh;
        uint8_t payload[128];
    } message = {.tmh = {.opcode = opcode, .tag = htobe64(tag)}};
    uint8_t *next;
    uint8_t *wqe = rings_begin(rings, &next);

    memset(message.payload, 0xab, sizeof(message.payload));
    assert_int_equal(
        rings_finish(rings, wqe,
                     tw_mlx5_put_inline(next, &message, sizeof(message.tmh) + payload_length),
                     MLX5_OPCODE_SEND),
        0);
}

struct mlx5_cqe64 rings_expect(struct rings *rings, enum tw_mlx5_tm_event event)
{
    const struct mlx5_cqe64 *next = tw_mlx5_cq_peek(&rings->recv_cq);
    struct mlx5_cqe64 cqe = {0};

    if (next)
        cqe = *next;
    assert_int_equal(cqe.app_op, event);
    tw_mlx5_cq_pop(&rings->recv_cq);
    if (tw_mlx5_cqe_took_wqe(&cqe))
        tw_mlx5_srq_recycle(&rings->srq, be16toh(cqe.wqe_counter));
    return cqe;
}
