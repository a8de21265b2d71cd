/* SPDX-License-Identifier: BSD-3-Clause */
/* DMA into a peer's registered memory, without the peer's help. */

#include "softnic/dma.h"

#include "base/memcheck.h"
#include "softnic/port.h"

#include <errno.h>
#include <infiniband/verbs.h>

/* The kernel does not reuse a process id within this time. */
#define ID_LIFETIME (100 * TW_MILLISECOND)

static size_t total_length(const struct iovec *items, unsigned count)
{
    size_t length = 0;

    for (unsigned i = 0; i < count; i++)
        length += items[i].iov_len;
    return length;
}

static enum sn_status refusal(struct sn_peer *peer)
{
    peer->reached = 0;
    if (errno == ESRCH)
        return SN_UNREACHABLE;
    if (errno == EFAULT)
        return sn_peer_is_live(peer) ? SN_REMOTE_ACCESS : SN_UNREACHABLE;
    peer->reach = SN_REACH_NONE;
    return SN_AGAIN;
}

enum sn_status sn_dma_read(struct sn_peer *peer, uint64_t address, struct sn_spans local,
                           size_t offset)
{
    const size_t end = total_length(local.items, local.count);

    if (peer->reach == SN_REACH_OWN) {
        sn_spans_scatter(local, offset, (void *)(uintptr_t)(address + offset), end - offset);
        return SN_OK;
    }
    while (offset < end) {
        struct iovec here[SN_MAX_SPANS];
        const unsigned count = sn_spans_skip(local, offset, here);
        const struct iovec there = {(void *)(uintptr_t)(address + offset), end - offset};
        const ssize_t moved = process_vm_readv(peer->inbox.pid, here, count, &there, 1, 0);

        if (moved < 0)
            return refusal(peer);
        offset += moved;
    }
    return SN_OK;
}

/* Gives what process_vm_writev would. */
static ssize_t write_once(const struct sn_peer *peer, const struct sn_permit *permit,
                          struct sn_spans local, size_t offset, size_t length)
{
    struct iovec here[SN_MAX_SPANS];

    if (peer->reach == SN_REACH_OWN) {
        length = tw_min(length, sn_permit_length(permit));
        sn_spans_gather(local, offset, permit->range.iov_base, length);
        return (ssize_t)length;
    }
    const unsigned count = sn_spans_skip(local, offset, here);

    tw_memcheck_mute();
    const ssize_t moved = process_vm_writev(peer->inbox.pid, here, count, &permit->range, 1, 0);
    tw_memcheck_unmute();
    return moved;
}

enum sn_status sn_dma_write(struct sn_peer *peer, struct sn_permit *permit, struct sn_spans local,
                            size_t offset)
{
    const size_t end = total_length(local.items, local.count);

    while (offset < end) {
        sn_permit_begin(permit, peer->port->inbox.pid);
        const ssize_t moved = write_once(peer, permit, local, offset, end - offset);
        sn_permit_end(permit);

        if (moved < 0)
            return refusal(peer);
        offset += moved;
        if (offset < end && !sn_permit_skip(permit, moved))
            return SN_FLUSHED;
    }
    return SN_OK;
}

static enum sn_status read_object(struct sn_peer *peer, uint64_t address, void *object, size_t size)
{
    return sn_dma_read(peer, address, (struct sn_spans){&(struct iovec){object, size}, 1}, 0);
}

static enum sn_reach probe(struct sn_peer *peer)
{
    const struct sn_header *ours = peer->port->inbox.header;
    const struct sn_header *theirs = peer->inbox.header;
    uint64_t word;

    if (peer->inbox.pid == peer->port->inbox.pid && theirs->keys_address == ours->keys_address)
        return SN_REACH_OWN;
    if (!ours->cross_memory || !theirs->cross_memory || !sn_peer_is_live(peer))
        return SN_REACH_NONE;
    return read_object(peer, theirs->keys_address, &word, sizeof(word)) == SN_OK ? SN_REACH_CROSS
                                                                                 : SN_REACH_NONE;
}

bool sn_dma_is_direct(struct sn_peer *peer)
{
    if (tw_unlikely(peer->reach == SN_REACH_UNKNOWN))
        peer->reach = probe(peer);
    return peer->reach != SN_REACH_NONE;
}

static bool copy_allows_read(const struct sn_header *header, const struct sn_remote *range)
{
    const struct sn_region *copy = &header->key_copies[sn_key_index(range->key) % SN_KEY_COPIES];
    const bool allows = sn_region_allows(copy, range->key, range->pd, range->address, range->length,
                                         IBV_ACCESS_REMOTE_READ);

    atomic_thread_fence(memory_order_acquire);
    return allows && atomic_load_explicit(&copy->key, memory_order_relaxed) == range->key;
}

static enum sn_status check_original(struct sn_peer *peer, const struct sn_remote *range,
                                     unsigned access)
{
    const struct sn_header *header = peer->inbox.header;
    struct sn_region region = {0};

    const enum sn_status status =
        read_object(peer, header->keys_address + sn_key_index(range->key) * sizeof(region), &region,
                    sizeof(region));
    if (status != SN_OK)
        return status;
    /*
     * The stamp shows that this is the peer's table, and not a stranger's that has a dead peer's
     * process id.
     */
    if (region.stamp == header->keys_stamp &&
        sn_region_allows(&region, range->key, range->pd, range->address, range->length, access))
        return SN_OK;
    return sn_peer_is_live(peer) ? SN_REMOTE_ACCESS : SN_UNREACHABLE;
}

enum sn_status sn_dma_check(struct sn_peer *peer, const struct sn_remote *range, unsigned access)
{
    const struct sn_header *header = peer->inbox.header;

    if (range->length == 0)
        return SN_OK;
    if (peer->gone || atomic_load_explicit(&header->closed, memory_order_relaxed))
        return SN_UNREACHABLE;
    if (access != IBV_ACCESS_REMOTE_READ || !copy_allows_read(header, range))
        return check_original(peer, range, access);

    /*
     * Assume that the read which follows will reach the peer. If it does not, it resets
     * peer->reached.
     */
    const uint64_t now = tw_now();
    const enum sn_status status =
        now - peer->reached < ID_LIFETIME ? SN_OK : check_original(peer, range, access);

    peer->reached = status == SN_OK ? now : 0;
    return status;
}

enum sn_status sn_dma_admit(struct sn_peer *peer, const struct sn_remote *range, unsigned access,
                            struct sn_gate_slot **slot)
{
    *slot = sn_gate_enter(&peer->inbox.header->gate, peer->port->identity, range->key,
                          range->address, range->length);
    if (!*slot)
        return SN_AGAIN;
    atomic_thread_fence(memory_order_seq_cst);

    const enum sn_status status = sn_dma_check(peer, range, access);

    if (status != SN_OK)
        sn_gate_leave(*slot);
    return status;
}

void sn_dma_audit(struct sn_port *port)
{
    struct sn_gate *gate = &port->inbox.header->gate;
    const uint32_t used = tw_min(atomic_load(&gate->used), SN_GATE_SLOTS);

    for (struct sn_gate_slot *slot = gate->slots; slot < gate->slots + used; slot++) {
        const uint64_t holder = atomic_load(&slot->holder);

        if (holder != 0 && !sn_life_sign_exists(holder) && atomic_load(&slot->holder) == holder)
            sn_gate_leave(slot);
    }
}
