/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Protocol boundaries. UCP derives its thresholds from a cost model, so they differ between
 * versions and devices: sending every size up to a segment and beyond finds them all.
 */
#include "batch.h"
#include "cases.h"

#define SEGMENT     (8 * KIB)
#define HEADER_ROOM ((size_t)128) /* more than the headers of any one segment */
#define BATCH_COUNT 256
#define BATCH_BYTES MIB

struct sweep {
    struct transfer transfers[BATCH_COUNT];
    size_t count;
    size_t bytes;
    size_t sizes_seen;
    size_t spare; /* receive bytes beyond the message */
    bool synchronous;
    enum arrival arrival;
};

static void sweep_flush(struct sweep *sweep)
{
    batch_run(sweep->transfers, sweep->count, sweep->arrival);
    sweep->count = 0;
    sweep->bytes = 0;
}

static void sweep_range(struct sweep *sweep, size_t first, size_t last)
{
    for (size_t length = first; length <= last; length++) {
        /* The pairs share the sizes out, so more ranks take no longer. */
        if (sweep->sizes_seen++ % (size_t)(job.size / 2) != (size_t)(job.rank / 2))
            continue;
        sweep->transfers[sweep->count++] = (struct transfer){.length = length,
                                                             .capacity = length + sweep->spare,
                                                             .tag = (int)(length % 5),
                                                             .synchronous = sweep->synchronous};
        sweep->bytes += length;
        if (sweep->count == BATCH_COUNT || sweep->bytes >= BATCH_BYTES)
            sweep_flush(sweep);
    }
}

static void sweep_run(enum arrival arrival, bool synchronous, size_t spare)
{
    struct sweep sweep = {.arrival = arrival, .synchronous = synchronous, .spare = spare};

    sweep_range(&sweep, 0, SEGMENT + HEADER_ROOM);
    sweep_range(&sweep, 2 * (SEGMENT - HEADER_ROOM), 2 * (SEGMENT + HEADER_ROOM));
    sweep_range(&sweep, 4 * SEGMENT - HEADER_ROOM, 4 * SEGMENT + HEADER_ROOM);
    for (size_t power = 8 * SEGMENT; power <= 2 * MIB; power *= 2)
        sweep_range(&sweep, power - 1, power + 1);
    sweep_flush(&sweep);
}

void case_sizes(void)
{
    sweep_run(PREPOSTED, false, 0);
    /* The spare room has UCP offload the receives of the smallest messages too. */
    sweep_run(PREPOSTED, true, KIB);
    sweep_run(UNEXPECTED, false, 0);
    sweep_run(UNEXPECTED, true, 0);
}
