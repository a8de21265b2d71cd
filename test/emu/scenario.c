/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the one scenario that its argument names: each is meant for a setting of the emulator. */
#include "rig.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum mistake {
    NONE,
    NO_DOORBELL,
    NO_RECORD,
    WRONG_DOORBELL
};

static void post_by_hand(enum mistake mistake)
{
    struct mlx5dv_qp qp = {0};
    struct mlx5dv_cq cq = {0};
    struct mlx5dv_obj query = {.qp = {rig.sender, &qp}, .cq = {rig.send_cq, &cq}};
    uint64_t doorbell;

    assert_int_equal(mlx5dv_init_obj(&query, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ), 0);
    mlx5dv_set_ctrl_seg(qp.sq.buf, 0, MLX5_OPCODE_NOP, 0, rig.sender->qp_num,
                        MLX5_WQE_CTRL_CQ_UPDATE, 1, 0, 0);
    memcpy(&doorbell, qp.sq.buf, sizeof(doorbell));
    if (mistake != NO_RECORD)
        __atomic_store_n(&qp.dbrec[MLX5_SND_DBR], htobe32(1), __ATOMIC_RELEASE);
    if (mistake == WRONG_DOORBELL)
        doorbell ^= htobe64((uint64_t)MLX5_OPCODE_SEND << 32);
    if (mistake != NO_DOORBELL)
        __atomic_store_n((uint64_t *)qp.bf.reg, doorbell, __ATOMIC_RELEASE);
    for (int waited = 0; mlx5dv_get_cqe_opcode(cq.buf) != MLX5_CQE_REQ; waited++) {
        assert_true(waited < 20000);
        usleep(1000);
    }
}

static void right_doorbell(void **state)
{
    (void)state;
    post_by_hand(NONE);
}

static void no_doorbell(void **state)
{
    (void)state;
    post_by_hand(NO_DOORBELL);
}

static void no_record(void **state)
{
    (void)state;
    post_by_hand(NO_RECORD);
}

static void wrong_doorbell(void **state)
{
    (void)state;
    post_by_hand(WRONG_DOORBELL);
}

static void no_cq_doorbell(void **state)
{
    struct mlx5dv_cq cq = {0};
    struct mlx5dv_obj query = {.cq = {rig.recv_cq, &cq}};

    (void)state;
    assert_int_equal(mlx5dv_init_obj(&query, MLX5DV_OBJ_CQ), 0);
    __atomic_store_n(&cq.dbrec[1], 0, __ATOMIC_RELEASE);
    rig_receive(rig.receiver, 8);
    rig_send(rig.sender, 8, 0);
    assert_true(rig_is_readable(rig.channel->fd, true));
}

/* The same pages count again each time they are registered. */
static void low_limit(void **state)
{
    const size_t size = 1 << 20;
    void *memory = malloc(size);

    (void)state;
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){2 * size, 2 * size}), 0);
    for (int round = 0; round < 2; round++) {
        struct ibv_mr *mr = ibv_reg_mr(rig.pd, memory, size, 0);

        assert_non_null(mr);
        assert_refused(ibv_reg_mr(rig.pd, memory, size, 0), ENOMEM);
        assert_int_equal(ibv_dereg_mr(mr), 0);
    }
    free(memory);
}

static void port_down(void **state)
{
    (void)state;
    rig_expect_event(IBV_EVENT_PORT_ERR);
    assert_false(rig_is_readable(rig.context->async_fd, false));
    assert_int_equal(rig.port.state, IBV_PORT_DOWN);
}

static void no_devx(void **state)
{
    struct mlx5dv_context_attr attr = {.flags = MLX5DV_CONTEXT_FLAGS_DEVX};

    (void)state;
    assert_refused(mlx5dv_open_device(rig.context->device, &attr), EOPNOTSUPP);
}

static void leak(void **state)
{
    static struct ibv_pd *volatile kept;

    (void)state;
    kept = ibv_alloc_pd(rig.context);
    assert_non_null(kept);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(right_doorbell), RIG_TEST(no_doorbell),    RIG_TEST(no_record),
        RIG_TEST(wrong_doorbell), RIG_TEST(no_cq_doorbell), RIG_TEST(low_limit),
        RIG_TEST(port_down),      RIG_TEST(no_devx),        RIG_TEST(leak),
    };

    for (size_t i = 0; argc == 2 && i < sizeof(tests) / sizeof(tests[0]); i++) {
        const struct CMUnitTest chosen[] = {tests[i]};

        if (strcmp(tests[i].name, argv[1]) == 0)
            return cmocka_run_group_tests(chosen, NULL, NULL);
    }
    return EXIT_FAILURE;
}
