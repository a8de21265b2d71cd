/* SPDX-License-Identifier: BSD-3-Clause */
/* The software NIC answers bad WQEs with error CQEs, and touches no byte. */

#include "test/harness/rings.h"
#include "test/harness/unit.h"
#include "tm/list_wqe.h"

static void assert_untouched(const struct rings *rings)
{
    static const uint8_t zeros[sizeof(rings->memory)];

    assert_memory_equal(rings->memory, zeros, sizeof(zeros));
}

static int write_16_bytes(struct rings *rings, size_t offset, uint32_t rkey)
{
    uint8_t *next;
    uint8_t *wqe = rings_begin(rings, &next);

    next = tw_mlx5_put_remote(next, (uintptr_t)rings->memory + offset, rkey);
    return rings_finish(rings, wqe, tw_mlx5_put_inline(next, "0123456789abcdef", 16),
                        MLX5_OPCODE_RDMA_WRITE);
}

static int read_16_bytes(struct rings *rings, uint32_t rkey, size_t offset, uint32_t lkey)
{
    uint8_t *next;
    uint8_t *wqe = rings_begin(rings, &next);

    memset(rings->buffers[0], 0xcd, 16);
    next = tw_mlx5_put_remote(next, (uintptr_t)rings->buffers[0], rkey);
    return rings_finish(rings, wqe,
                        tw_mlx5_put_pointer(next, (uintptr_t)rings->memory + offset, 16, lkey),
                        MLX5_OPCODE_RDMA_READ);
}

static uint32_t register_memory(struct rings *rings, unsigned access, struct tw_mr **mr)
{
    *mr = must_register(rings->device, rings->memory, sizeof(rings->memory), access);
    return (*mr)->rkey;
}

TEST(keys_and_bounds)
{
    struct rings *rings = rings_open(1);
    const uint32_t key = rings->mr->rkey;
    const size_t last = sizeof(rings->memory) - 16;
    struct tw_mr *mr;

    const uint32_t stale =
        register_memory(rings, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE, &mr);
    rings->device->ops->deregister_memory(rings->device, mr);
    const uint32_t read_only = register_memory(rings, IBV_ACCESS_REMOTE_READ, &mr);

    assert_int_equal(write_16_bytes(rings, 0, key + 1), MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);
    assert_int_equal(write_16_bytes(rings, 0, 0), MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);
    assert_int_equal(write_16_bytes(rings, 0, stale), MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);
    assert_int_equal(write_16_bytes(rings, 0, read_only), MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);
    assert_int_equal(write_16_bytes(rings, last + 1, key), MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);
    assert_int_equal(read_16_bytes(rings, key + 1, 0, key), MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);
    assert_int_equal(read_16_bytes(rings, key, 0, read_only), MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
    assert_int_equal(read_16_bytes(rings, key, last + 1, key), MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
    assert_untouched(rings);

    assert_int_equal(write_16_bytes(rings, last, key), 0);
    assert_int_equal(read_16_bytes(rings, key, 0, key), 0);
    assert_int_equal(rings->memory[last + 15], 'f');
    assert_int_equal(rings->memory[15], 0xcd);
    rings->device->ops->deregister_memory(rings->device, mr);
    rings_close(rings);
}

/* After a first send to the same target, so that the doorbell tries its short path. */
static int send_100_bytes(struct rings *rings, size_t offset, uint32_t lkey)
{
    uint8_t *next;

    rings_send(rings, IBV_TMH_EAGER, 1, 0);
    rings_expect(rings, TW_MLX5_TM_UNEXPECTED);

    uint8_t *wqe = rings_begin(rings, &next);
    next = tw_mlx5_put_pointer(next, (uintptr_t)rings->memory + offset, 100, lkey);
    return rings_finish(rings, wqe, next, MLX5_OPCODE_SEND);
}

TEST(keys_and_bounds_of_a_send)
{
    struct rings *rings = rings_open(1);
    const uint32_t key = rings->mr->lkey;
    const size_t last = sizeof(rings->memory) - 100;
    struct tw_mr *mr;

    const uint32_t stale = register_memory(rings, IBV_ACCESS_LOCAL_WRITE, &mr);
    rings->device->ops->deregister_memory(rings->device, mr);
    memset(rings->memory + last + 1, 0xcd, 99);

    assert_int_equal(send_100_bytes(rings, last, key + 1), MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
    assert_int_equal(send_100_bytes(rings, last, stale), MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
    assert_int_equal(send_100_bytes(rings, last + 1, key), MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
    assert_null(tw_mlx5_cq_peek(&rings->recv_cq));

    assert_int_equal(send_100_bytes(rings, last, key), 0);
    const struct mlx5_cqe64 cqe = rings_expect(rings, TW_MLX5_TM_NO_TAG);
    assert_int_equal(be32toh(cqe.byte_cnt), 100);
    assert_memory_equal(rings->buffers[be16toh(cqe.wqe_counter)], rings->memory + last, 100);
    rings_close(rings);
}

TEST(malformed_wqes)
{
    struct rings *rings = rings_open(1);
    uint8_t *end;
    uint8_t *wqe = rings_begin(rings, &end);

    assert_int_equal(rings_finish(rings, wqe, end, MLX5_OPCODE_TSO),
                     MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    wqe = rings_begin(rings, &end); /* no address vector */
    assert_int_equal(rings_finish(rings, wqe, end - TW_MLX5_AV_COMPACT, MLX5_OPCODE_SEND),
                     MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    wqe = rings_begin(rings, &end); /* no remote address */
    assert_int_equal(rings_finish(rings, wqe, end, MLX5_OPCODE_RDMA_WRITE),
                     MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    wqe = rings_begin(rings, &end); /* inline data past the end of the WQE */
    assert_int_equal(rings_finish(rings, wqe, tw_mlx5_put_inline_count(end, 13), MLX5_OPCODE_SEND),
                     MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    wqe = rings_begin(rings, &end); /* a list operation on an initiator */
    assert_int_equal(rings_finish(rings, wqe, end + TW_MLX5_SEGMENT, MLX5_OPCODE_TAG_MATCHING),
                     MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    wqe = rings_begin(rings, &end); /* another QP's */
    rings->initiator.qpn++;
    assert_int_equal(rings_finish(rings, wqe, end, MLX5_OPCODE_SEND),
                     MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    assert_null(tw_mlx5_cq_peek(&rings->recv_cq));
    rings_close(rings);
}

static void expect_command_error(struct rings *rings, uint8_t syndrome)
{
    assert_non_null(tw_mlx5_cq_peek(&rings->recv_cq));
    const struct mlx5_cqe64 cqe = rings_expect(rings, 0);

    assert_int_equal(tw_mlx5_cqe_opcode(&cqe), MLX5_CQE_REQ_ERR);
    assert_int_equal(tw_mlx5_cqe_syndrome(&cqe), syndrome);
}

TEST(an_add_into_a_slot_in_use_fails_the_queue_and_flushes_the_rest)
{
    struct rings *rings = rings_open(1);
    const struct mlx5_wqe_data_seg empty = tw_mlx5_data_segment(0, 0, 0);

    tw_list_wqe_add(&rings->commands, 0, 0, 1, 1, UINT64_MAX, empty);
    tw_list_wqe_add(&rings->commands, 0, 0, 0, 2, UINT64_MAX, empty);
    assert_null(tw_mlx5_cq_peek(&rings->recv_cq));
    tw_list_wqe_add(&rings->commands, 0, 0, 1, 3, UINT64_MAX, empty);
    expect_command_error(rings, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    tw_list_wqe_sync(&rings->commands, 0, 0);
    expect_command_error(rings, MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
    rings_close(rings);
}

TEST(a_del_past_the_list_is_refused)
{
    struct rings *rings = rings_open(1);

    tw_list_wqe_del(&rings->commands, 0, 0, 2);
    expect_command_error(rings, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    rings_close(rings);
}

TEST(a_match_with_a_short_buffer_or_a_bad_key_is_an_error)
{
    struct rings *rings = rings_open(3);
    const uintptr_t address = (uintptr_t)rings->memory;

    tw_list_wqe_add(&rings->commands, 0, 0, 1, 1, UINT64_MAX,
                    tw_mlx5_data_segment(address, 63, rings->mr->lkey));
    tw_list_wqe_add(&rings->commands, 0, 0, 2, 1, UINT64_MAX,
                    tw_mlx5_data_segment(address, 64, rings->mr->lkey + 1));
    rings_send(rings, IBV_TMH_EAGER, 1, 64);
    rings_send(rings, IBV_TMH_EAGER, 1, 64);

    struct mlx5_cqe64 cqe = rings_expect(rings, TW_MLX5_TM_CONSUMED_MSG);
    assert_int_equal(tw_mlx5_cqe_syndrome(&cqe), MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
    cqe = rings_expect(rings, TW_MLX5_TM_CONSUMED_MSG);
    assert_int_equal(tw_mlx5_cqe_syndrome(&cqe), MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
    assert_untouched(rings);
    rings_close(rings);
}

TEST(a_message_waits_for_a_receive_wqe)
{
    struct rings *rings = rings_open(1);

    for (int i = 0; i < RINGS_SRQ_DEPTH; i++)
        rings_send(rings, IBV_TMH_EAGER, i, 0);
    assert_null(tw_mlx5_cq_at(&rings->recv_cq, RINGS_SRQ_DEPTH - 1));
    for (int i = 0; i < RINGS_SRQ_DEPTH; i++) {
        assert_int_equal(be64toh(rings_expect(rings, TW_MLX5_TM_UNEXPECTED).tmh.tag), i);
        rings->context->ops->step(rings->context);
    }
    rings_close(rings);
}

TEST(an_overrun_cq_keeps_its_entries_and_fails_the_device)
{
    struct rings *rings = rings_create(1, 4);

    rings_start_target(rings);
    for (int i = 0; i < 4; i++)
        rings_send(rings, IBV_TMH_EAGER, i, 0);
    assert_null(rings->context->fault);
    rings_send(rings, IBV_TMH_EAGER, 4, 0);
    assert_non_null(rings->context->fault);
    for (int i = 0; i < 4; i++)
        assert_int_equal(be64toh(rings_expect(rings, TW_MLX5_TM_UNEXPECTED).tmh.tag), i);
    assert_null(tw_mlx5_cq_peek(&rings->recv_cq));
    rings_close(rings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_and_bounds),
        cmocka_unit_test(keys_and_bounds_of_a_send),
        cmocka_unit_test(malformed_wqes),
        cmocka_unit_test(an_add_into_a_slot_in_use_fails_the_queue_and_flushes_the_rest),
        cmocka_unit_test(a_del_past_the_list_is_refused),
        cmocka_unit_test(a_match_with_a_short_buffer_or_a_bad_key_is_an_error),
        cmocka_unit_test(a_message_waits_for_a_receive_wqe),
        cmocka_unit_test(an_overrun_cq_keeps_its_entries_and_fails_the_device),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
