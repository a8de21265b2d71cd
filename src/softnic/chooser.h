/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chooses how the data of a large read is copied, from the times of the port's own earlier reads.
 *
 * Reads of similar length form a class. Now and then a class tries each way a few times, and keeps
 * the quickest. Other load on the machine can only add to a time, so only the least time counts.
 */
#pragma once

#include <stdint.h>

enum sn_copy_way {
    SN_COPY_AUTO,
    SN_COPY_STAGED, /* the source copies into a staging area while the reader copies out of it */
    SN_COPY_DIRECT, /* the reader makes one cross-process copy */
    SN_COPY_SHARED, /* each side moves half with a cross-process copy */
    SN_COPY_WAYS,
};

/* Below this a system call costs more than both copies of the staged way. */
#define SN_SHORTEST_CHOSEN 8192
#define SN_LENGTH_CLASSES  10 /* octaves; the last has no end */

/* The least times seen, in nanoseconds for a MiB, or 0 if there is none. */
struct sn_cost {
    uint32_t read;
    uint32_t cycle; /* from the end of one read to the end of the next */
    uint64_t last_end;
};

struct sn_length_class {
    uint32_t reads;
    enum sn_copy_way best; /* AUTO until the first trials have ended */
    enum sn_copy_way former_best;
    struct sn_cost costs[SN_COPY_WAYS];
    struct sn_cost recent_cost; /* of the best way */
};

/* It starts zeroed but for FORCED. */
struct sn_chooser {
    enum sn_copy_way forced;
    struct sn_length_class classes[SN_LENGTH_CLASSES];
};

struct sn_choice {
    enum sn_copy_way way;
    struct sn_cost *cost; /* where the read's time is wanted, or NULL */
};

struct sn_choice sn_choose(struct sn_chooser *chooser, uint32_t length);
/* For a read that went as it was chosen to, and whose COST is wanted. */
void sn_choice_record(struct sn_cost *cost, uint32_t length, uint64_t began, uint64_t ended);
