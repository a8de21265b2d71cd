/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chooses the kind of store with which long data is written for another core to read.
 *
 * Between cores that share a cache, cached stores are twice as quick. Between those that do not,
 * the way through main memory can be, and a host may move a guest's cores at any time. So now and
 * then a link writes a sample with each kind, its target reads both, and they add up their times.
 */
#pragma once

#include "softnic/copy.h"
#include "softnic/layout.h"

enum sn_stores {
    SN_STORES_AUTO,
    SN_STORES_CACHED,
    SN_STORES_UNCACHED,
    SN_STORES_KINDS,
};

#define SN_STORE_CLASSES 3 /* octaves of lengths from SN_SHORTEST_UNCACHED; the last has no end */

struct sn_store_class {
    uint32_t bytes;     /* moved since the last trial */
    uint8_t agreements; /* trials in a row that kept the choice */
    bool is_in_doubt;   /* the last trial went against it */
    bool is_uncached;
};

/* It starts zeroed. */
struct sn_store_choice {
    struct sn_store_class classes[SN_STORE_CLASSES];
    struct sn_store_class *on_trial; /* or NULL */
};

struct sn_link;
struct sn_port;

bool sn_stores_choose_long(struct sn_link *link, uint32_t length, uint32_t bytes);

/*
 * Whether a transfer of LENGTH, in either direction of a link that has a lane, takes uncached
 * stores. BYTES is how much has moved, which brings the next trial nearer. It never waits for one.
 */
TW_INLINE bool sn_stores_choose(struct sn_link *link, uint32_t length, uint32_t bytes)
{
    return length >= SN_SHORTEST_UNCACHED && sn_stores_choose_long(link, length, bytes);
}

/* The target's part of a trial, once the lane has samples. */
void sn_stores_read_samples(struct sn_port *port, struct sn_lane *lane);
