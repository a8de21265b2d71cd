/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Creating a port's shared memory, and finding another port's.
 *
 * A segment is a sealed memfd, which has no name in any file system and goes with its last user.
 * Peers open it through /proc/PID/fd, so the kernel admits only the same user, and the owner
 * takes no part.
 */
#pragma once

#include "base/error.h"
#include "softnic/layout.h"

struct sn_segment {
    struct sn_header *header;
    size_t size;
    int fd; /* in the process that owns it */
};

/* Reserves all of it, and fills in the identity and the sizes. The caller publishes the version. */
int sn_segment_create(struct sn_segment *segment, uint32_t node, uint32_t lane_count,
                      uint32_t list_slots, struct tw_error *error);
void sn_segment_destroy(struct sn_segment *segment);

/* LIKELY_FD is tried first: the ranks of a job have mostly opened the same files. */
int sn_segment_attach(struct sn_segment *segment, uint32_t node, int likely_fd,
                      struct tw_error *error);
void sn_segment_detach(struct sn_segment *segment);

/* False once the owner has closed the segment or died. A system call. */
bool sn_segment_is_live(const struct sn_segment *segment);

/* Makes the owner's wake-up descriptor readable, if the owner has asked for that. */
void sn_segment_wake_armed(struct sn_header *header);

/* To follow each store that the owner may be waiting for; sn_port_arm supplies the fence. */
TW_INLINE void sn_segment_wake(struct sn_header *header)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (tw_unlikely(atomic_load_explicit(&header->armed, memory_order_relaxed)))
        sn_segment_wake_armed(header);
}
