/* SPDX-License-Identifier: BSD-3-Clause */
/* How near a NIC is to this process, and memory for its rings. */
#pragma once

#include "base/error.h"

#include <infiniband/verbs.h>
#include <stdio.h>

struct tw_verbs_locality {
    struct hwloc_topology *topology;
    struct hwloc_bitmap_s *nic_cpus;
    struct hwloc_bitmap_s *ring_cpus; /* the rings go into the memory beside these */
};

/* The cores that this job may use on the host; 1 if hwloc cannot tell. */
unsigned tw_core_count(void);

/* Equally near devices keep their order. */
void tw_verbs_sort_nearest_first(struct ibv_device **devices, int count);

/* Cleanup takes a zeroed structure too, and one whose init has failed. */
int tw_verbs_locality_init(struct tw_verbs_locality *locality, const struct ibv_device *device,
                           struct tw_error *error);
void tw_verbs_locality_cleanup(struct tw_verbs_locality *locality);

void tw_verbs_locality_describe(const struct tw_verbs_locality *locality, FILE *out);

/* Zeroed whole pages that a fork leaves alone, or NULL with errno set. */
void *tw_verbs_ring_alloc(const struct tw_verbs_locality *locality, size_t size);
void tw_verbs_ring_free(void *ring, size_t size);
