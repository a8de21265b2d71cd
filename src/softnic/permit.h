/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A permit lets one process write into another, which can revoke it without the writer's help.
 *
 * A writer can be stopped between its checks and its system call, for any time. But
 * process_vm_writev reads its iovec only once the call has begun, and no thread stops inside that
 * call. So the iovec lies in shared memory, where the target can zero its length. The target then
 * needs to wait only while the writer is running.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

#define SN_GATE_SLOTS 128

struct sn_permit {
    struct iovec range;      /* what is left to write; empty once revoked */
    _Atomic uint64_t thread; /* during the call, the writer's process id << 32 | its thread id */
};

struct sn_gate_slot {
    _Alignas(64) _Atomic uint64_t holder; /* the identity of a writer's port, or 0 */
    struct sn_permit permit;
    uint32_t key;
    _Atomic bool is_watched; /* the owner is examining the slot, so no new write may take it */
};

/*
 * The writes that peers have begun into a port's memory. A peer takes a slot before it checks its
 * key.
 */
struct sn_gate {
    _Atomic uint32_t used; /* no slot with this index or a higher one has been held */
    struct sn_gate_slot slots[SN_GATE_SLOTS];
};

void sn_permit_grant(struct sn_permit *permit, uint64_t address, size_t length);
/* On return nothing is being written under PERMIT, and nothing will be. */
void sn_permit_revoke(struct sn_permit *permit);

/* The writer, whose process is PID, writes only between sn_permit_begin and sn_permit_end. */
void sn_permit_begin(struct sn_permit *permit, pid_t pid);
/* The same with no fence, for a writer whose target runs that fence on its core. */
void sn_permit_mark(struct sn_permit *permit, pid_t pid);
void sn_permit_end(struct sn_permit *permit);
/* Takes COUNT bytes off the start. False if the permit has no more than those, or is revoked. */
bool sn_permit_skip(struct sn_permit *permit, size_t count);

static inline size_t sn_permit_length(const struct sn_permit *permit)
{
    return __atomic_load_n(&permit->range.iov_len, __ATOMIC_SEQ_CST);
}

/*
 * NULL if all slots are held. A full fence on this core must follow. Then either the
 * owner sees the slot, or the caller's checks see that the owner has withdrawn the key.
 */
struct sn_gate_slot *sn_gate_enter(struct sn_gate *gate, uint64_t identity, uint32_t key,
                                   uint64_t address, size_t length);
void sn_gate_leave(struct sn_gate_slot *slot);

/* Selects the writes that touch the range: those under KEY, or all if KEY is 0. */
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

/* For the gate's owner, one thread at a time. Any new check of those writes must already fail. */
void sn_gate_revoke(struct sn_gate *gate, const struct sn_revocation *revocation);
