/* SPDX-License-Identifier: BSD-3-Clause */
/* sn_copy does what memmove does, whichever instruction it takes. */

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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_length_goes_any_distance)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
