/* SPDX-License-Identifier: BSD-3-Clause */
/* The chooser finds the quickest way on made-up machines, also when many reads are disturbed. */

#include "softnic/chooser.h"

#include "test/harness/unit.h"

#define MIB   (1 << 20)
#define READS 10000

/*
 * Microseconds for a MiB, or 0 for a way that never gets its time. The first is what the source
 * pays to write its buffer again after a cross-process copy.
 */
typedef unsigned machine[SN_COPY_WAYS];

static const machine quick_caches = {0, 35, 100, 55};
static const machine slow_caches = {0, 115, 100, 55};
static const machine no_idle_core = {0, 125, 100, 104};
static const machine dear_rewrites = {75, 100, 110, 80};
static const machine silent_sources = {0, 0, 100, 104};

/* Makes COUNT reads, of which NOISE in 100 take up to 5 ms longer. Returns how many went by WAY. */
static unsigned count_way(struct sn_chooser *chooser, const machine costs, uint32_t length,
                          unsigned count, unsigned noise, enum sn_copy_way way)
{
    uint64_t seed = 1;
    static uint64_t now = 1;
    unsigned chosen = 0;

    for (unsigned i = 0; i < count; i++) {
        const struct sn_choice choice = sn_choose(chooser, length);
        const uint64_t delay = random_below(&seed, 100) < noise ? random_below(&seed, 5000000) : 0;
        const uint64_t began = now;

        now += UINT64_C(1000) * costs[choice.way] * length / MIB + delay;
        if (choice.cost && costs[choice.way])
            sn_choice_record(choice.cost, length, began, now);
        if (choice.way != SN_COPY_STAGED)
            now += UINT64_C(1000) * costs[0] * length / MIB;
        chosen += choice.way == way;
    }
    return chosen;
}

static void assert_finds(const machine costs, enum sn_copy_way way)
{
    assert_in_range(count_way(&(struct sn_chooser){0}, costs, MIB, READS, 0, way), READS * 98 / 100,
                    READS);
    assert_in_range(count_way(&(struct sn_chooser){0}, costs, MIB, READS, 30, way),
                    READS * 93 / 100, READS);
}

TEST(it_finds_each_machines_way)
{
    assert_finds(quick_caches, SN_COPY_STAGED);
    assert_finds(slow_caches, SN_COPY_SHARED);
    assert_finds(no_idle_core, SN_COPY_DIRECT);
    assert_finds(dear_rewrites, SN_COPY_STAGED);
    assert_finds(silent_sources, SN_COPY_STAGED);
}

TEST(a_way_that_is_far_behind_gets_few_tries)
{
    assert_int_equal(count_way(&(struct sn_chooser){0}, quick_caches, MIB, 100, 0, SN_COPY_STAGED),
                     98);
}

TEST(a_slow_start_of_the_trials_does_not_mislead_it)
{
    static const machine cold_caches = {0, 150, 400, 400};
    struct sn_chooser chooser = {0};

    count_way(&chooser, cold_caches, MIB, 20, 0, SN_COPY_STAGED);
    assert_in_range(count_way(&chooser, quick_caches, MIB, 100, 0, SN_COPY_STAGED), 90, 100);
}

TEST(it_follows_a_program_into_another_phase)
{
    struct sn_chooser chooser = {0};

    count_way(&chooser, slow_caches, MIB, 200, 0, SN_COPY_SHARED);
    assert_in_range(count_way(&chooser, no_idle_core, MIB, 500, 0, SN_COPY_DIRECT), 350, 500);
}

TEST(lengths_are_judged_apart_and_the_first_reads_try_nothing)
{
    struct sn_chooser chooser = {0};

    count_way(&chooser, slow_caches, MIB, 200, 0, SN_COPY_SHARED);
    assert_int_equal(count_way(&chooser, slow_caches, MIB / 4, 20, 0, SN_COPY_STAGED), 20);
    assert_int_equal(count_way(&chooser, slow_caches, 100, 200, 0, SN_COPY_STAGED), 200);
    assert_int_equal(count_way(&chooser, slow_caches, 1U << 31, 20, 0, SN_COPY_STAGED), 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_each_machines_way),
        cmocka_unit_test(a_way_that_is_far_behind_gets_few_tries),
        cmocka_unit_test(a_slow_start_of_the_trials_does_not_mislead_it),
        cmocka_unit_test(it_follows_a_program_into_another_phase),
        cmocka_unit_test(lengths_are_judged_apart_and_the_first_reads_try_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
