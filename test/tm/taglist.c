/* SPDX-License-Identifier: BSD-3-Clause */
/* Slots, awaited completions and phase counts, against the software NIC. */

#include "test/harness/rings.h"
#include "test/harness/unit.h"

static void add(struct rings *rings, struct tw_receive *receive, uint64_t tag, bool signalled)
{
    *receive = (struct tw_receive){.match.node = {.tag = tag, .mask = UINT64_MAX},
                                   .buffer = rings->memory,
                                   .length = 64,
                                   .lkey = rings->mr->lkey};
    assert_true(tw_taglist_add(&rings->list, receive, signalled));
}

static struct tw_receive *expect_op(struct rings *rings, enum tw_mlx5_tm_event event)
{
    const struct mlx5_cqe64 cqe = rings_expect(rings, event);

    return tw_taglist_complete_op(&rings->list, &cqe);
}

static void expect_match(struct rings *rings, const struct tw_receive *receive)
{
    const uint16_t slot = be16toh(rings_expect(rings, TW_MLX5_TM_CONSUMED_MSG).app_info);

    assert_ptr_equal(tw_taglist_receive(&rings->list, slot), receive);
    tw_taglist_complete_receive(&rings->list, slot);
}

static void expect_unexpected(struct rings *rings)
{
    rings_expect(rings, TW_MLX5_TM_UNEXPECTED);
    rings->list.handled++;
}

static void take_list_cqes(struct rings *rings)
{
    for (const struct mlx5_cqe64 *cqe; (cqe = tw_mlx5_cq_peek(&rings->recv_cq)) &&
                                       cqe->app_op >= TW_MLX5_TM_APPEND &&
                                       cqe->app_op <= TW_MLX5_TM_NOOP;)
        expect_op(rings, cqe->app_op);
}

TEST(slots_follow_the_next_index_rule_in_any_order_of_release)
{
    struct rings *rings = rings_open(3);
    struct tw_receive receives[3];
    struct tw_receive extra = {0};
    uint64_t seed = 1;

    for (uint64_t tag = 0; tag < 3; tag++)
        add(rings, &receives[tag], tag, false);
    for (int round = 0; round < 1000; round++) {
        const uint64_t tag = random_below(&seed, 3);

        assert_false(tw_taglist_add(&rings->list, &extra, false));
        rings_send(rings, IBV_TMH_EAGER, tag, 8);
        expect_match(rings, &receives[tag]);
        add(rings, &receives[tag], tag, false);
        take_list_cqes(rings);
    }
    rings_close(rings);
}

TEST(a_slot_is_kept_until_its_last_completion)
{
    struct rings *rings = rings_open(1);
    struct tw_receive receive;

    add(rings, &receive, 1, true);
    tw_taglist_del(&rings->list, &receive);
    assert_int_equal(rings->list.slots[receive.slot].awaited, 3);
    assert_null(expect_op(rings, TW_MLX5_TM_APPEND));
    assert_int_equal(rings->list.used, 1);
    assert_ptr_equal(expect_op(rings, TW_MLX5_TM_REMOVE), &receive);
    assert_int_equal(rings->list.used, 0);
    rings_close(rings);
}

TEST(a_del_that_loses_to_a_match_frees_the_slot_once)
{
    struct rings *rings = rings_open(1);
    struct tw_receive receive;

    add(rings, &receive, 1, false);
    rings_send(rings, IBV_TMH_EAGER, 1, 8);
    tw_taglist_del(&rings->list, &receive);
    expect_match(rings, &receive);
    assert_int_equal(rings->list.used, 1);
    assert_null(expect_op(rings, TW_MLX5_TM_REMOVE));
    assert_int_equal(rings->list.used, 0);
    assert_int_equal(rings->memory[7], 0xab);
    rings_close(rings);
}

TEST(an_entry_added_out_of_phase_waits_for_a_sync_while_older_ones_match)
{
    struct rings *rings = rings_open(3);
    struct tw_receive older;
    struct tw_receive newer;

    add(rings, &older, 1, false);
    rings_send(rings, IBV_TMH_EAGER, 9, 8);
    add(rings, &newer, 2, false);
    rings_send(rings, IBV_TMH_EAGER, 2, 8);
    rings_send(rings, IBV_TMH_EAGER, 1, 8);
    expect_unexpected(rings);
    expect_unexpected(rings);
    expect_match(rings, &older);

    tw_taglist_catch_up(&rings->list);
    expect_op(rings, TW_MLX5_TM_NOOP);
    assert_false(rings->list.may_be_inactive);
    rings_send(rings, IBV_TMH_EAGER, 2, 8);
    expect_match(rings, &newer);
    rings_close(rings);
}

TEST(the_del_that_reports_a_message_removes_its_entry_before_waking_the_rest)
{
    struct rings *rings = rings_open(3);
    struct tw_receive first;
    struct tw_receive second;

    rings_send(rings, IBV_TMH_EAGER, 1, 8);
    add(rings, &first, 1, false);
    add(rings, &second, 1, false);
    expect_unexpected(rings);
    tw_taglist_del_inactive(&rings->list, &first);
    assert_int_equal(rings->list.used, 1);
    rings_send(rings, IBV_TMH_EAGER, 1, 8);
    expect_match(rings, &second);
    rings_close(rings);
}

TEST(counts_stay_in_phase_across_the_16_bit_wrap)
{
    struct rings *rings = rings_open(1);
    struct tw_receive receive;

    for (int i = 0; i < 70000; i++) {
        rings_send(rings, IBV_TMH_EAGER, 9, 0);
        expect_unexpected(rings);
        tw_taglist_catch_up(&rings->list);
    }
    assert_int_equal(rings->list.syncs, 70000 / 16384);
    add(rings, &receive, 1, true);
    expect_op(rings, TW_MLX5_TM_APPEND);
    assert_false(rings->list.may_be_inactive);
    rings_send(rings, IBV_TMH_EAGER, 1, 8);
    expect_match(rings, &receive);
    rings_close(rings);
}

TEST(unsignalled_wqes_neither_clog_the_queue_nor_take_the_room_of_a_del)
{
    struct rings *rings = rings_open(1);
    struct tw_receive receive;

    for (int i = 0; i < 70000; i++) {
        assert_true(tw_taglist_sync(&rings->list, false));
        take_list_cqes(rings);
    }
    add(rings, &receive, 1, false);
    for (unsigned i = 0; i < rings->commands.depth && tw_taglist_sync(&rings->list, false); i++)
        continue;
    assert_int_equal(tw_mlx5_sq_room(&rings->commands), 1);
    tw_taglist_del(&rings->list, &receive);
    take_list_cqes(rings);
    assert_int_equal(rings->list.used, 0);
    assert_int_equal(tw_mlx5_sq_room(&rings->commands), rings->commands.depth);
    rings_close(rings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slots_follow_the_next_index_rule_in_any_order_of_release),
        cmocka_unit_test(a_slot_is_kept_until_its_last_completion),
        cmocka_unit_test(a_del_that_loses_to_a_match_frees_the_slot_once),
        cmocka_unit_test(an_entry_added_out_of_phase_waits_for_a_sync_while_older_ones_match),
        cmocka_unit_test(the_del_that_reports_a_message_removes_its_entry_before_waking_the_rest),
        cmocka_unit_test(counts_stay_in_phase_across_the_16_bit_wrap),
        cmocka_unit_test(unsignalled_wqes_neither_clog_the_queue_nor_take_the_room_of_a_del),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
