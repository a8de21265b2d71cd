/* SPDX-License-Identifier: BSD-3-Clause */
/* What the mlx4 wire does to frames: its faults and its checksums. */

#include "softnic/mlx4/model.h"
#include "test/harness/unit.h"

static uint64_t fates_of(const char *text, unsigned counts[SN_MLX4_UNHARMED + 1])
{
    struct sn_mlx4_faults faults;
    struct tw_error error;
    uint64_t digest = 0;

    assert_works(sn_mlx4_faults_parse(&faults, text, &error), error);
    for (unsigned i = 0; i < 100000; i++) {
        const enum sn_mlx4_fate fate = sn_mlx4_faults_draw(&faults);

        counts[fate]++;
        digest = digest * 5 + fate;
    }
    return digest;
}

TEST(faults_follow_their_seed_and_rates)
{
    unsigned counts[SN_MLX4_UNHARMED + 1] = {0};
    const uint64_t digest = fates_of("loss=1%,repeat=2%,reorder=0.5%,seed=7", counts);

    assert_in_range(counts[SN_MLX4_LOST], 850, 1150);
    assert_in_range(counts[SN_MLX4_REPEATED], 1800, 2200);
    assert_in_range(counts[SN_MLX4_REORDERED], 400, 600);
    assert_true(fates_of(" Seed = 7 LOSS=1 %, repeat=2% reorder=.5%", counts) == digest);
    assert_true(fates_of("loss=1%,repeat=2%,reorder=0.5%,seed=8", counts) != digest);
}

/* Against RFC 1071's own method, with the bytes that carry most. */
TEST(long_checksums_agree_with_a_plain_sum)
{
    static uint8_t bytes[1 + SN_MLX4_MAX_FRAME];
    uint64_t seed = 1;

    for (size_t length = 0; length < SN_MLX4_MAX_FRAME; length += 1 + length / 64) {
        uint32_t sum = 0;

        for (size_t i = 0; i < length; i++) {
            bytes[1 + i] = length % 3 ? random_below(&seed, 256) : UINT8_MAX;
            sum += bytes[1 + i] << (i % 2 ? 0 : 8);
            sum = (sum & UINT16_MAX) + (sum >> 16);
        }
        assert_int_equal(be16toh(tw_checksum_finish(tw_checksum_add(0, bytes + 1, length))),
                         (uint16_t)~sum);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_follow_their_seed_and_rates),
        cmocka_unit_test(long_checksums_agree_with_a_plain_sum),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
