/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Creating a port's shared memory, finding another port's, and telling whether its owner lives.
 *
 * An inbox is System V shared memory that is marked for removal, so it goes with its last user.
 * Linux still lets the same user attach it by id. That takes no descriptor, no process id and no
 * help from the owner, and so reaches one that is stopped, not dumpable, or in a PID or user
 * namespace of its own. Pages are allocated when first touched, as the heap's are. No file system
 * can run out of them, so none raises SIGBUS.
 *
 * Peers keep a dead owner's inbox in being. So a port has a second one, its life sign, which only
 * the owner attaches. The kernel removes that when the owner exits, is killed or calls exec.
 */
#pragma once

#include "base/error.h"
#include "softnic/layout.h"

#include <sys/types.h>

struct sn_inbox {
    struct sn_header *header;
    size_t size;
    uint32_t mapped_lanes; /* how many of header->lanes this process may touch */
    uint32_t lane_count;
    int id;
    pid_t pid;       /* the owner's, or 0 if that is in another PID namespace */
    void *life_sign; /* NULL in a peer */
};

/*
 * Sets the header's identity and sizes. The caller fills in the rest, and the version last. A
 * LANE_COUNT of 0 asks for as many lanes as the host's limits allow.
 */
int sn_inbox_create(struct sn_inbox *inbox, uint32_t lane_count, uint32_t list_slots, uint16_t host,
                    struct tw_error *error);
void sn_inbox_destroy(struct sn_inbox *inbox);

uint32_t sn_inbox_open_lanes(struct sn_inbox *inbox, uint32_t used);

/*
 * How many lanes have had a sender. The owner must ask here before it touches a lane: unused ones
 * are kept inaccessible, because mlockall would allocate all their pages.
 */
TW_INLINE uint32_t sn_inbox_lanes_used(struct sn_inbox *inbox)
{
    const uint32_t used = atomic_load(&inbox->header->lanes_used);

    return tw_likely(used <= inbox->mapped_lanes) ? used : sn_inbox_open_lanes(inbox, used);
}

/* Fails with ENOENT if there is no such port, or no longer. */
int sn_inbox_attach(struct sn_inbox *inbox, uint32_t node, struct tw_error *error);
void sn_inbox_detach(struct sn_inbox *inbox);

/* NULL if the process has no room to map it, or no longer the right. */
struct sn_lane *sn_inbox_map_lane(const struct sn_inbox *inbox, uint32_t index);
void sn_inbox_unmap_lane(const struct sn_inbox *inbox, uint32_t index, struct sn_lane *lane);

/* False once the port has been destroyed or its process has died. A system call. */
bool sn_life_sign_exists(uint64_t identity);

/* Makes the owner's wake-up descriptor readable, if the owner has asked for that. */
void sn_inbox_wake_armed(struct sn_header *header);

/* Call this after each store that the owner may be waiting for. sn_port_arm supplies the fence. */
TW_INLINE void sn_inbox_wake(struct sn_header *header)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (tw_unlikely(atomic_load_explicit(&header->armed, memory_order_relaxed)))
        sn_inbox_wake_armed(header);
}
