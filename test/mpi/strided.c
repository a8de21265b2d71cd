/* SPDX-License-Identifier: BSD-3-Clause */
/* Strided datatypes on either side or both; the gaps must stay untouched. */
#include "batch.h"
#include "cases.h"

#define UNIT ((size_t)120) /* a multiple of every block */

void case_strided(void)
{
    static const size_t units[] = {1, 9, 67, 68, 69, 137, 2500};
    static const size_t blocks[][2] = {{3, 0}, {0, 3}, {UNIT, 0}, {0, UNIT}, {40, 24}};

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        struct transfer transfers[2 * COUNT_OF(blocks)];

        for (size_t j = 0; j < COUNT_OF(transfers); j++) {
            transfers[j] = (struct transfer){.length = units[i] * UNIT,
                                             .capacity = (units[i] + j % 2 * 10) * UNIT,
                                             .send_block = blocks[j / 2][0],
                                             .receive_block = blocks[j / 2][1],
                                             .tag = (int)j / 2,
                                             .synchronous = j % 3 == 0};
        }
        batch_run_both_ways(transfers, COUNT_OF(transfers));
    }
}
