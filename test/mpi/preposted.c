/* SPDX-License-Identifier: BSD-3-Clause */
/* Receives that are posted before their messages leave, all of a kind that must be offloaded. */
#include "batch.h"
#include "cases.h"

#include <stdlib.h>

#define MAX_DEPTH    ((size_t)64)
#define OVERFLOW     ((size_t)1000)
#define EAGER_LENGTH KIB /* short of any rendezvous, which would blur that counter */

/* How many receives can wait at once without overflowing the list. */
static size_t depth_in_list(size_t wanted)
{
    return job.list_size && job.list_size < wanted ? job.list_size : wanted;
}

static void matches_expect(size_t count)
{
    size_t listed = count < job.list_size ? count : job.list_size;

    if (job.receiver) {
        expected.listed += listed;
        expected.overflowed += count - listed;
    }
}

static void eager_batch_run(size_t count, uint64_t *random)
{
    struct transfer *transfers = job_calloc(count, sizeof(*transfers));

    for (size_t i = 0; i < count; i++) {
        struct transfer *transfer = &transfers[i];

        transfer->length = random_length(random) % (EAGER_LENGTH + 1);
        transfer->capacity = transfer->length < job.threshold ? job.threshold : transfer->length;
        transfer->tag = (int)random_below(random, 50);
        transfer->any_tag = random_below(random, 4) == 0;
        transfer->any_source = job.any_source && random_below(random, 4) == 0;
        transfer->synchronous = random_below(random, 16) == 0;
    }
    batch_run(transfers, count, PREPOSTED);
    matches_expect(count);
    free(transfers);
}

void case_preposted(void)
{
    size_t depth = depth_in_list(MAX_DEPTH);
    uint64_t random = job.seed;

    for (size_t round = 0; round < 100 + 200 / depth; round++)
        eager_batch_run(depth, &random);
}

void case_overflow(void)
{
    uint64_t random = ~job.seed;

    eager_batch_run(job.list_size + OVERFLOW, &random);
}

void case_large(void)
{
    struct transfer transfers[4];
    size_t depth = depth_in_list(COUNT_OF(transfers));
    uint64_t random = job.seed;

    for (size_t done = 0; done < 24; done += depth) {
        for (size_t i = 0; i < depth; i++) {
            size_t length = 256 * KIB + random_below(&random, 512 * KIB);

            transfers[i] = (struct transfer){.length = length,
                                             .capacity = length + random_below(&random, 2) * KIB,
                                             .any_tag = random_below(&random, 4) == 0,
                                             .synchronous = random_below(&random, 4) == 0};
        }
        batch_run(transfers, depth, PREPOSTED);
        matches_expect(depth);
        expected.rendezvous += job.receiver ? depth : 0;
    }
}
