/* SPDX-License-Identifier: BSD-3-Clause */
/* What reaches an mlx5 register, with plain memory in its place. */

#include "hw/mlx5/doorbell.h"
#include "hw/mlx5/command.h"
#include "test/harness/unit.h"

#define HALF 256

static _Alignas(64) uint8_t page[2 * HALF];
static _Alignas(64) uint8_t wqe[HALF];

static int prepare(void **state TW_UNUSED)
{
    memset(page, 0, sizeof(page));
    memset(wqe, 0xa5, sizeof(wqe));
    return 0;
}

static size_t written(size_t offset)
{
    size_t count = 0;

    while (count < HALF && page[offset + count] == 0xa5)
        count++;
    return count;
}

static void blueflame_copies_whole_blocks_to_each_half_in_turn(void **state TW_UNUSED)
{
    struct tw_mlx5_doorbell doorbell = {.base = page, .half = HALF, .blueflame = true};

    tw_mlx5_doorbell_ring(&doorbell, wqe, 1);
    tw_mlx5_doorbell_ring(&doorbell, wqe, 4);
    assert_int_equal(written(0), 64);
    assert_int_equal(written(HALF), 256);
    tw_mlx5_doorbell_ring(&doorbell, wqe, 2);
    assert_int_equal(written(0), 128);
}

static void a_wqe_larger_than_a_half_gets_a_doorbell(void **state TW_UNUSED)
{
    struct tw_mlx5_doorbell doorbell = {.base = page, .half = 128, .blueflame = true};

    tw_mlx5_doorbell_ring(&doorbell, wqe, 3);
    assert_int_equal(written(0), 8);
}

static void a_shared_register_gets_doorbells_only(void **state TW_UNUSED)
{
    struct tw_mlx5_doorbell doorbell = {.base = page, .half = HALF};

    tw_mlx5_doorbell_ring(&doorbell, wqe, 1);
    tw_mlx5_doorbell_ring(&doorbell, wqe, 1);
    assert_int_equal(written(0), 8);
    assert_int_equal(written(HALF), 8);
}

static void arming_writes_the_record_and_the_register(void **state TW_UNUSED)
{
    static const uint8_t expected[] = {0x20, 0x34, 0x56, 0x78, 0x00, 0x00, 0x0a, 0xbc};
    __be32 record[2] = {0};
    struct tw_mlx5_cq cq = {.consumed = 0x12345678, .record = record};

    tw_mlx5_doorbell_arm(page, &cq, 0xabc, 6);
    assert_memory_equal(&record[1], expected, 4);
    assert_memory_equal(page + 0x20, expected, 8);
}

static void mailbox_fields_count_from_the_top(void **state TW_UNUSED)
{
    static const uint8_t key[] = {1, 2, 3, 4, 5, 6, 7, 8};
    __be32 mailbox[TW_MLX5_DC_PARAMS_WORDS] = {0};

    tw_mlx5_field_set(mailbox, TW_MLX5_DC_ACK_TIMEOUT, 18);
    tw_mlx5_field_set(mailbox, TW_MLX5_DC_MTU, 5);
    tw_mlx5_field_set(mailbox, TW_MLX5_DC_ACCESS_KEY, 0x0102030405060708);
    assert_int_equal(be32toh(mailbox[4]), 0x12050000);
    assert_int_equal(tw_mlx5_field_get(mailbox, TW_MLX5_DC_MTU), 5);
    assert_memory_equal(&mailbox[6], key, sizeof(key));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(blueflame_copies_whole_blocks_to_each_half_in_turn, prepare),
        cmocka_unit_test_setup(a_wqe_larger_than_a_half_gets_a_doorbell, prepare),
        cmocka_unit_test_setup(a_shared_register_gets_doorbells_only, prepare),
        cmocka_unit_test_setup(arming_writes_the_record_and_the_register, prepare),
        cmocka_unit_test(mailbox_fields_count_from_the_top),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
