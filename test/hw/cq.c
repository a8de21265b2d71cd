/* SPDX-License-Identifier: BSD-3-Clause */
/* The consumer of an mlx5 CQ sees each CQE once and in order, on every lap of the ring. */

#include "hw/mlx5/cq.h"
#include "test/harness/unit.h"

enum {
    DEPTH = 8,
    LAPS = 300, /* more than a byte can count */
};

static struct mlx5_cqe64 ring[DEPTH];
static __be32 record[2];
static struct tw_mlx5_cq cq;
static uint32_t produced;

static int set_up(TW_UNUSED void **state)
{
    cq = (struct tw_mlx5_cq){.ring = ring, .depth = DEPTH, .record = record};
    tw_mlx5_cq_format(&cq);
    produced = 0;
    return 0;
}

/* Each CQE has its running number as its byte count. */
static void produce(unsigned count)
{
    for (; count > 0; count--, produced++)
        ring[produced % DEPTH] = (struct mlx5_cqe64){
            .byte_cnt = htobe32(produced),
            .op_own = MLX5_CQE_RESP_SEND << 4 | produced / DEPTH % 2,
        };
}

static void assert_next(uint32_t number)
{
    const struct mlx5_cqe64 *cqe = tw_mlx5_cq_peek(&cq);

    assert_true(cqe && be32toh(cqe->byte_cnt) == number);
    assert_ptr_equal(cqe, tw_mlx5_cq_at(&cq, cq.consumed));
    tw_mlx5_cq_pop(&cq);
}

static void assert_empty(void)
{
    assert_null(tw_mlx5_cq_peek(&cq));
    assert_int_equal(be32toh(record[TW_MLX5_CQ_CONSUMED]), produced);
}

TEST(in_bursts_of_any_length)
{
    for (uint64_t seed = 1; produced < LAPS * DEPTH;) {
        const uint32_t first = produced;

        produce(1 + random_below(&seed, DEPTH));
        for (uint32_t number = first; number < produced; number++)
            assert_next(number);
        assert_empty();
    }
}

static bool is_dropped(const struct mlx5_cqe64 *cqe, TW_UNUSED void *argument)
{
    return be32toh(cqe->byte_cnt) % 3 != 0;
}

TEST(after_others_were_cleaned_out)
{
    for (uint64_t seed = 2; produced < LAPS * DEPTH;) {
        const uint32_t first = produced;

        produce(1 + random_below(&seed, DEPTH));
        tw_mlx5_cq_clean(&cq, is_dropped, NULL);
        for (uint32_t number = first; number < produced; number++)
            if (number % 3 == 0)
                assert_next(number);
        assert_empty();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(in_bursts_of_any_length, set_up),
        cmocka_unit_test_setup(after_others_were_cleaned_out, set_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
