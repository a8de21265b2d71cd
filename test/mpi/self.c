/* SPDX-License-Identifier: BSD-3-Clause */
/* Messages from a rank to itself. */
#include "batch.h"
#include "cases.h"

void case_self(void)
{
    static const size_t lengths[] = {0, 8, 200, 2 * KIB, 8 * KIB, 20 * KIB, 512 * KIB};

    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t length = lengths[i];
        const struct transfer transfers[] = {
            {.length = length, .capacity = length},
            {.length = length, .capacity = length + KIB, .synchronous = true},
            {.length = length, .capacity = length, .any_tag = true, .tag = 1},
            {.length = length, .capacity = length, .send_block = length ? 8 : 0},
            {.length = length, .capacity = length, .any_source = true, .tag = 2},
        };

        batch_run_to_self(transfers, COUNT_OF(transfers), PREPOSTED);
        batch_run_to_self(transfers, COUNT_OF(transfers), UNEXPECTED);
    }
}
