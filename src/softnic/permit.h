/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Leave to write into another process, which that process can take back without the writer's help.
 *
 * A writer can be stopped between its checks and its system call, for any time. But
 * process_vm_writev reads its iovec only once the call has begun, and no thread stops inside that
 * call. So the iovec lies in shared memory, where the target zeroes its length. It then waits only
 * for a writer that is running.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

#define SN_GATE_SLOTS 128

struct sn_permit {
    struct iovec range;      /* what is left to write; empty once revoked */
    _Atomic uint64_t thread; /* around the call: the writer's process id above its thread id */
};

struct sn_gate_slot {
    _Alignas(64) _Atomic uint64_t holder; /* the identity of a writer's port, or 0 */
    struct sn_permit permit;
    uint32_t key;
    _Atomic bool is_watched; /* the owner is looking at this use, so no other may begin */
};

/* In each inbox: the writes that peers have begun. A peer checks its key after it has entered. */
struct sn_gate {
    _Atomic uint32_t used; /* slots from here on have never been held */
    struct sn_gate_slot slots[SN_GATE_SLOTS];
};

void sn_permit_grant(struct sn_permit *permit, uint64_t address, size_t length);
/* On return nothing is being written under PERMIT, and nothing will be. */
void sn_permit_revoke(struct sn_permit *permit);

/* The writer's calls. It is process PID, and writes only between the first two. */
void sn_permit_begin(struct sn_permit *permit, pid_t pid);
void sn_permit_end(struct sn_permit *permit);
/* Takes COUNT bytes off the start. False if the permit has no more than those, or is revoked. */
bool sn_permit_skip(struct sn_permit *permit, size_t count);

static inline size_t sn_permit_length(const struct sn_permit *permit)
{
    return __atomic_load_n(&permit->range.iov_len, __ATOMIC_SEQ_CST);
}

/* NULL if all slots are held. */
struct sn_gate_slot *sn_gate_enter(struct sn_gate *gate, uint64_t identity, uint32_t key,
                                   uint64_t address, size_t length);
void sn_gate_leave(struct sn_gate_slot *slot);

/* Which writes to revoke: those that touch the range, under KEY or with 0 under any. */
struct sn_revocation {
    uint64_t address;
    uint64_t length;
    uint32_t key;
};

static inline bool sn_revocation_touches(const struct sn_revocation *revocation, uint64_t address,
                                         uint64_t length)
{
    return address - revocation->address < revocation->length ||
           revocation->address - address < length;
}

/* One thread of the gate's owner at a time, once a new check of those writes would fail. */
void sn_gate_revoke(struct sn_gate *gate, const struct sn_revocation *revocation);
