/* SPDX-License-Identifier: BSD-3-Clause */
/* The life cycle of a DC target. */

#include "test/harness/rings.h"
#include "test/harness/unit.h"

static int send_nothing(struct rings *rings)
{
    uint8_t *end;
    uint8_t *wqe = rings_begin(rings, &end);

    return rings_finish(rings, wqe, end, MLX5_OPCODE_SEND);
}

TEST(it_has_a_number_only_from_rtr)
{
    struct rings *rings = rings_create(1, 256);
    struct tw_dc_address address;
    struct tw_error error;

    assert_int_equal(tw_dc_target_modify(&rings->target, IBV_QPS_RTR, &error), -1);
    assert_works(tw_dc_target_modify(&rings->target, IBV_QPS_INIT, &error), error);
    assert_int_equal(rings->target.number, 0);
    assert_int_equal(tw_dc_target_get_address(&rings->target, &address, &error), -1);
    assert_non_null(strstr(error.text, "RTR"));

    assert_works(tw_dc_target_modify(&rings->target, IBV_QPS_RTR, &error), error);
    assert_int_not_equal(rings->target.number, 0);
    assert_int_equal(tw_dc_target_modify(&rings->target, IBV_QPS_RTS, &error), -1);
    assert_int_equal(rings->target.state, IBV_QPS_RTR);
    rings_close(rings);
}

/* More targets than a port has numbers, so a leaked number would show; ASan sees the rest. */
TEST(destroying_it_in_any_state_leaks_nothing)
{
    static const enum ibv_qp_state states[] = {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_ERR};
    struct rings *rings = rings_create(1, 256);
    struct tw_error error;

    for (unsigned round = 0; round < 4 * SN_MAX_QPS * 2; round++) {
        for (unsigned i = 0; i < round % 4; i++)
            assert_works(tw_dc_target_modify(&rings->target, states[i], &error), error);
        tw_dc_target_destroy(&rings->target);
        assert_works(tw_dc_target_create(&rings->target, rings->context, &rings->srq,
                                         &rings->recv_cq, &error),
                     error);
    }
    rings_close(rings);
}

TEST(destroying_it_takes_out_its_cqes_and_no_others)
{
    struct rings *rings = rings_create(1, 64);
    struct tw_error error;

    /* The CQ wraps many times, and the SRQ would run dry if a dropped CQE kept its buffer. */
    for (int round = 0; round < 50; round++) {
        rings_start_target(rings);
        for (int i = 0; i < 7; i++) {
            rings_send(rings, IBV_TMH_EAGER, 1, 64);
            assert_true(tw_taglist_sync(&rings->list, true));
        }
        if (round % 2)
            assert_works(tw_dc_target_modify(&rings->target, IBV_QPS_ERR, &error), error);
        tw_dc_target_destroy(&rings->target);

        for (int i = 0; i < 7; i++) {
            const struct mlx5_cqe64 cqe = rings_expect(rings, TW_MLX5_TM_NOOP);

            assert_int_equal(be16toh(cqe.tm_cqe.hw_phase_cnt), 7 * round + i + 1);
            tw_taglist_complete_op(&rings->list, &cqe);
        }
        assert_null(tw_mlx5_cq_peek(&rings->recv_cq));
        assert_works(tw_dc_target_create(&rings->target, rings->context, &rings->srq,
                                         &rings->recv_cq, &error),
                     error);
    }
    rings_close(rings);
}

TEST(it_admits_only_its_own_key_and_only_while_it_lives)
{
    struct rings *rings = rings_open(1);

    rings->av.key.dc_key ^= 1;
    assert_int_equal(send_nothing(rings), MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);
    assert_null(tw_mlx5_cq_peek(&rings->recv_cq));
    rings->av.key.dc_key ^= 1;
    assert_int_equal(send_nothing(rings), 0);
    rings_expect(rings, TW_MLX5_TM_NO_TAG);

    tw_dc_target_destroy(&rings->target);
    assert_int_equal(send_nothing(rings), MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR);
    assert_null(tw_mlx5_cq_peek(&rings->recv_cq));
    rings_close(rings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_has_a_number_only_from_rtr),
        cmocka_unit_test(destroying_it_in_any_state_leaks_nothing),
        cmocka_unit_test(destroying_it_takes_out_its_cqes_and_no_others),
        cmocka_unit_test(it_admits_only_its_own_key_and_only_while_it_lives),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
