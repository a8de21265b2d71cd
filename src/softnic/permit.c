/* SPDX-License-Identifier: BSD-3-Clause */
/* Granting, using and revoking permits to write into another process. */

#include "softnic/permit.h"

#include "base/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void sn_permit_grant(struct sn_permit *permit, uint64_t address, size_t length)
{
    permit->range.iov_base = (void *)(uintptr_t)address;
    __atomic_store_n(&permit->range.iov_len, length, __ATOMIC_RELEASE);
}

void sn_permit_mark(struct sn_permit *permit, pid_t pid)
{
    static _Thread_local uint64_t thread;

    if (thread >> 32 != (uint64_t)pid) /* the first time, or after a fork */
        thread = (uint64_t)pid << 32 | (uint32_t)gettid();
    atomic_store_explicit(&permit->thread, thread, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}

void sn_permit_begin(struct sn_permit *permit, pid_t pid)
{
    sn_permit_mark(permit, pid);
    atomic_thread_fence(memory_order_seq_cst);
}

void sn_permit_end(struct sn_permit *permit)
{
    atomic_store_explicit(&permit->thread, 0, memory_order_release);
}

bool sn_permit_skip(struct sn_permit *permit, size_t count)
{
    size_t length = sn_permit_length(permit);

    permit->range.iov_base = (char *)permit->range.iov_base + count;
    return length > count &&
           __atomic_compare_exchange_n(&permit->range.iov_len, &length, length - count, false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* The letter for the thread's state, which a process that is not dumpable shows too; or 0. */
static char state_of(pid_t pid, pid_t tid)
{
    char text[128];

    snprintf(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid);
    const int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const ssize_t length = read(fd, text, sizeof(text));
    close(fd);

    const char *name_end = length > 2 ? memrchr(text, ')', length - 2) : NULL;
    return name_end ? name_end[2] : (char)0;
}

/*
 * Within the system call a thread is in state R or D. A thread of this process copies without a
 * call, and so may be writing in any state.
 */
static bool may_be_writing(uint64_t thread)
{
    const pid_t pid = (pid_t)(thread >> 32);
    const pid_t tid = (pid_t)(uint32_t)thread;

    if (pid == getpid())
        return true;
    const char state = state_of(pid, tid);
    return state ? state == 'R' || state == 'D' : tgkill(pid, tid, 0) == 0 || errno == EPERM;
}

void sn_permit_revoke(struct sn_permit *permit)
{
    __atomic_store_n(&permit->range.iov_len, 0, __ATOMIC_SEQ_CST);
    for (uint64_t thread; (thread = atomic_load(&permit->thread)) && may_be_writing(thread);)
        sched_yield();
}

TW_NOINLINE struct sn_gate_slot *sn_gate_enter(struct sn_gate *gate, uint64_t identity,
                                               uint32_t key, uint64_t address, size_t length)
{
    for (uint32_t i = 0; i < SN_GATE_SLOTS; i++) {
        struct sn_gate_slot *slot = &gate->slots[i];

        if (atomic_load(&slot->holder) != 0 ||
            !atomic_compare_exchange_strong(&slot->holder, &(uint64_t){0}, identity))
            continue;
        if (atomic_load(&slot->is_watched)) {
            sn_gate_leave(slot);
            continue;
        }
        for (uint32_t used = atomic_load(&gate->used); used <= i;)
            if (atomic_compare_exchange_weak(&gate->used, &used, i + 1))
                break;
        slot->key = key;
        sn_permit_grant(&slot->permit, address, length);
        return slot;
    }
    return NULL;
}

void sn_gate_leave(struct sn_gate_slot *slot)
{
    sn_permit_grant(&slot->permit, 0, 0);
    sn_permit_end(&slot->permit);
    atomic_store_explicit(&slot->holder, 0, memory_order_release);
}

void sn_gate_revoke(struct sn_gate *gate, const struct sn_revocation *revocation)
{
    const uint32_t used = atomic_load(&gate->used);

    for (uint32_t i = 0; i < used && i < SN_GATE_SLOTS; i++) {
        struct sn_gate_slot *slot = &gate->slots[i];

        if (sn_permit_length(&slot->permit) == 0)
            continue;
        atomic_store(&slot->is_watched, true);

        const size_t length = sn_permit_length(&slot->permit);

        if (length > 0 && (revocation->key == 0 || revocation->key == slot->key) &&
            sn_revocation_touches(revocation, (uintptr_t)slot->permit.range.iov_base, length))
            sn_permit_revoke(&slot->permit);
        atomic_store(&slot->is_watched, false);
    }
}
