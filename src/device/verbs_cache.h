/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The registration cache, built on UCX's rcache. UCP has a cache of its own for all protocols only
 * from 1.16 on, and a program that uses UCT directly, as the MTL does, has none.
 */
#pragma once

#include <stddef.h>

struct tw_verbs_nic;
struct tw_verbs_key;

/* Overlapping ranges merge, so each set of rights has a cache of its own. */
#define TW_VERBS_CACHES 3

struct tw_verbs_cache {
    struct ucs_rcache *regions; /* NULL where UCX cannot see unmapping */
    struct tw_verbs_nic *nic;
    unsigned access;
};

void tw_verbs_caches_open(struct tw_verbs_nic *nic);
void tw_verbs_caches_close(struct tw_verbs_nic *nic);

/* NULL if no cache can serve. */
struct tw_verbs_key *tw_verbs_cache_get(struct tw_verbs_nic *nic, void *address, size_t length,
                                        unsigned access);
void tw_verbs_cache_put(struct tw_verbs_key *key);
