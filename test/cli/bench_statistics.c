/* SPDX-License-Identifier: BSD-3-Clause */
/* The rule by which `tagwire bench --app` tells a difference from noise. */
#include "cli/bench/statistics.h"
#include "test/harness/unit.h"

/* Sets A to COUNT times that lose exactly LOSSES of their pairs with B, and win the others. */
static void times_make(double *a, double *b, size_t count, size_t losses)
{
    for (size_t i = 0; i < count; i++) {
        const size_t lost = losses < count ? losses : count;

        b[i] = 100.0 + (double)i;
        a[i] = 99.5 + (double)lost;
        losses -= lost;
    }
}

/* The critical values are those of the tables of Mann and Whitney's U, two-sided at 1%. */
TEST(the_interval_leaves_out_1_up_to_the_critical_value)
{
    static const size_t critical[][2] = {{5, 0}, {6, 2}, {7, 4}, {9, 11}, {10, 16}, {20, 105}};
    struct tw_bench_interval ratio;
    double a[20], b[20];

    for (size_t i = 0; i < TW_COUNT(critical); i++) {
        for (size_t beyond = 0; beyond < 2; beyond++) {
            times_make(a, b, critical[i][0], critical[i][1] + beyond);
            assert_true(tw_bench_ratio_estimate(a, b, critical[i][0], &ratio));
            assert_int_equal(ratio.high < 1, !beyond);
            assert_true(tw_bench_ratio_estimate(b, a, critical[i][0], &ratio));
            assert_int_equal(ratio.low > 1, !beyond);
        }
    }
}

TEST(four_rounds_give_a_ratio_but_no_interval)
{
    struct tw_bench_interval ratio;

    assert_false(
        tw_bench_ratio_estimate((double[]){1, 1, 1, 50}, (double[]){4, 4, 4, 4}, 4, &ratio));
    assert_true(ratio.middle == 0.25);
}

/* There U is nearly normal, with a mean of 4,900.5 and a deviation of 403.1: 1% lies near 3,863. */
TEST(the_most_rounds_lose_no_precision)
{
    struct tw_bench_interval ratio;
    double a[99], b[99];

    times_make(a, b, 99, 3855);
    assert_true(tw_bench_ratio_estimate(a, b, 99, &ratio) && ratio.high < 1);
    times_make(a, b, 99, 3870);
    assert_true(tw_bench_ratio_estimate(a, b, 99, &ratio) && ratio.high > 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_leaves_out_1_up_to_the_critical_value),
        cmocka_unit_test(four_rounds_give_a_ratio_but_no_interval),
        cmocka_unit_test(the_most_rounds_lose_no_precision),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
