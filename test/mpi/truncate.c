/* SPDX-License-Identifier: BSD-3-Clause */
/* A message too long for its receive: an error, no byte past the buffer, and the send finishes. */
#include "batch.h"
#include "cases.h"

#define BLOCK ((size_t)8)

static void truncate_run(size_t length, size_t capacity, bool synchronous)
{
    struct transfer transfers[6];
    size_t count = 0;
    const struct transfer plain = {
        .length = length, .capacity = capacity, .synchronous = synchronous};

    transfers[count++] = plain;
    if (length % BLOCK == 0) {
        transfers[count] = plain;
        transfers[count++].send_block = BLOCK;
    }
    if (capacity && capacity % BLOCK == 0) {
        transfers[count] = plain;
        transfers[count++].receive_block = BLOCK;
    }
    /* The next message with that tag is unharmed. */
    transfers[count++] = (struct transfer){.length = 2 * KIB, .capacity = 2 * KIB};
    batch_run_both_ways(transfers, count);
}

static void truncate_all(bool synchronous)
{
    /* The first three are smaller than a rendezvous header. */
    static const size_t capacities[] = {0, 1, 8, 64, KIB, 4 * KIB, 12 * KIB, 128 * KIB};
    static const size_t lengths[] = {16, 2 * KIB, 6 * KIB, 20 * KIB, 256 * KIB};

    for (size_t i = 0; i < COUNT_OF(capacities); i++) {
        truncate_run(capacities[i] + 1, capacities[i], synchronous);
        for (size_t j = 0; j < COUNT_OF(lengths); j++) {
            if (lengths[j] > capacities[i])
                truncate_run(lengths[j], capacities[i], synchronous);
        }
    }
}

void case_truncate(void)
{
    truncate_all(false);
}

/* UCP acknowledges no offloaded eager send whose receive ends in an error: the sender may hang. */
void case_truncate_synchronous(void)
{
    truncate_all(true);
}
