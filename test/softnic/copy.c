/* SPDX-License-Identifier: BSD-3-Clause */
/* The copies do what memmove does, whichever instruction they take. */

#include "softnic/copy.h"
#include "softnic/layout.h"
#include "test/harness/unit.h"

enum {
    SOURCE = 2 * SN_STAGING_SIZE,
    SIZE = 3 * SOURCE,
};

static void check(size_t length, ptrdiff_t distance)
{
    static uint8_t bytes[SIZE], expected[SIZE];

    for (size_t i = 0; i < length; i++)
        bytes[SOURCE + i] = expected[SOURCE + i] = (uint8_t)(i % 251 + length + distance);
    memmove(expected + SOURCE + distance, expected + SOURCE, length);
    sn_copy(bytes + SOURCE + distance, bytes + SOURCE, length);
    assert_true(memcmp(bytes, expected, SIZE) == 0);
}

TEST(any_length_goes_any_distance)
{
    const ptrdiff_t lengths[] = {1,
                                 SN_SHORTEST_STRING_MOVE - 1,
                                 SN_SHORTEST_STRING_MOVE,
                                 SN_PAGE + 3,
                                 SN_STAGING_SIZE,
                                 SN_STAGING_SIZE + 1};

    for (size_t i = 0; i < TW_COUNT(lengths); i++) {
        const ptrdiff_t distances[] = {
            0, 1, 100, lengths[i] - 1, lengths[i], SOURCE - SN_PAGE + 16, SOURCE - 100};

        for (size_t n = 0; n < TW_COUNT(distances); n++) {
            check(lengths[i], distances[n]);
            check(lengths[i], -distances[n]);
        }
    }
}

TEST(an_uncached_copy_starts_and_ends_anywhere_in_a_line)
{
    _Alignas(TW_CACHE_LINE) uint8_t from[5 * TW_CACHE_LINE], to[sizeof(from)],
        expected[sizeof(from)];

    for (size_t i = 0; i < sizeof(from); i++)
        from[i] = (uint8_t)(i % 251 + 1);
    for (size_t start = 0; start < TW_CACHE_LINE; start++)
        for (size_t length = 0; length < sizeof(from) - TW_CACHE_LINE; length++) {
            memset(to, 0, sizeof(to));
            memset(expected, 0, sizeof(expected));
            memcpy(expected + start, from + length % 17, length);
            sn_copy_uncached(to + start, from + length % 17, length);
            assert_memory_equal(to, expected, sizeof(to));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_length_goes_any_distance),
        cmocka_unit_test(an_uncached_copy_starts_and_ends_anywhere_in_a_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
