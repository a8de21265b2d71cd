/* SPDX-License-Identifier: BSD-3-Clause */
/* Maps the allocations of a port's peers, and executes requests on them. */

#include "softnic/mapping.h"

#include "softnic/respond.h"

#include <infiniband/verbs.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>

struct sn_mapping {
    struct sn_mapping *next;
    struct sn_peer *peer;
    const struct sn_region *export;
    struct sn_region region; /* a copy of it, from when it was mapped */
    uint8_t *bytes;          /* NULL if the kernel has refused */
};

/* A key repeats after 256 allocations, so the System V id is compared too. */
static bool is_current(const struct sn_mapping *mapping)
{
    return atomic_load(&mapping->export->key) == mapping->region.key &&
           mapping->export->shared_id == mapping->region.shared_id &&
           !atomic_load(&mapping->peer->inbox.header->closed);
}

/*
 * The id may be another program's by now. An OWNER of 0 is in another PID namespace, and could not
 * wait for this writer.
 */
static uint8_t *attach(const struct sn_region *region, pid_t owner)
{
    struct shmid_ds status;

    if (owner == 0 || shmctl(region->shared_id, IPC_STAT, &status) || status.shm_cpid != owner ||
        status.shm_segsz != region->length)
        return NULL;

    void *bytes = shmat(region->shared_id, NULL, 0);

    if (bytes == MAP_FAILED)
        return NULL;
    madvise(bytes, region->length, MADV_DONTFORK);
    return bytes;
}

TW_NOINLINE static struct sn_mapping *create(struct sn_peer *peer, uint32_t key,
                                             struct sn_mapping **bucket)
{
    struct sn_mapping *mapping;
    const struct sn_header *header = peer->inbox.header;
    const struct sn_region *export =
        atomic_load(&header->has_exports) ? sn_exports_find(&header->exports, key) : NULL;

    if (!export || !header->cross_memory || !peer->port->inbox.header->cross_memory ||
        !sn_peer_was_live_lately(peer) || !(mapping = calloc(1, sizeof(*mapping))))
        return NULL;
    sn_region_copy(&mapping->region, export);
    mapping->bytes = attach(&mapping->region, peer->inbox.pid);
    mapping->export = export;
    mapping->peer = peer;
    peer->references++;
    mapping->next = *bucket;
    return *bucket = mapping;
}

TW_NOINLINE static struct sn_mapping *search(struct sn_peer *peer, uint32_t key)
{
    const size_t hash = peer->node + sn_key_index(key);
    struct sn_mapping **bucket = &peer->port->mappings[hash % SN_MAPPING_BUCKETS];

    for (struct sn_mapping *mapping = *bucket; mapping; mapping = mapping->next)
        if (mapping->peer == peer && mapping->region.key == key && is_current(mapping))
            return mapping;
    return create(peer, key, bucket);
}

static struct sn_mapping *find(struct sn_peer *peer, uint32_t key)
{
    if (tw_unlikely(!peer->mapping || peer->mapping->region.key != key ||
                    !is_current(peer->mapping)))
        peer->mapping = search(peer, key);
    return peer->mapping;
}

static void leave_gate(struct sn_peer *peer)
{
    if (peer->slot)
        sn_gate_leave(peer->slot);
    peer->slot = NULL;
}

/*
 * ATOMIC is NULL for a write. The slot in the gate tells a closing owner that a store is under way,
 * and that owner supplies the fence. The slot is kept until the next audit, so that a store takes
 * no atomic instruction. Half of them are never kept, since a process may make no further call.
 */
static bool modify(const struct sn_mapping *mapping, uint8_t *bytes,
                   const struct sn_request *request, const struct sn_atomic *atomic,
                   uint64_t *value)
{
    struct sn_peer *peer = mapping->peer;
    struct sn_gate *gate = &peer->inbox.header->gate;

    if (tw_unlikely(!peer->slot) &&
        !(peer->slot = sn_gate_enter(gate, peer->port->identity, request->rkey, 0, 0)))
        return false;

    struct sn_gate_slot *slot = peer->slot;

    slot->key = request->rkey;
    sn_permit_grant(&slot->permit, request->address, atomic ? atomic->size : request->length);
    sn_permit_mark(&slot->permit, peer->port->inbox.pid);

    const bool is_allowed = is_current(mapping);

    if (is_allowed && atomic)
        *value = sn_atomic_apply(atomic, bytes);
    else if (is_allowed)
        sn_spans_write(request->local, bytes, request->length);
    sn_permit_end(&slot->permit);
    if (tw_unlikely(slot >= gate->slots + SN_GATE_SLOTS / 2))
        leave_gate(peer);
    return is_allowed;
}

bool sn_mapping_execute(struct sn_peer *peer, const struct sn_request *request, uint64_t *value)
{
    const struct sn_target *target = sn_header_target(peer->inbox.header, request->target);
    const unsigned op = request->kind & SN_OP_MASK;
    const struct sn_atomic *atomic = op == SN_OP_ATOMIC ? request->local.items[0].iov_base : NULL;
    const uint32_t length = atomic ? atomic->size : request->length;
    const unsigned access = atomic             ? IBV_ACCESS_REMOTE_ATOMIC
                            : op == SN_OP_READ ? IBV_ACCESS_REMOTE_READ
                                               : IBV_ACCESS_REMOTE_WRITE;
    const struct sn_mapping *mapping = length > 0 ? find(peer, request->rkey) : NULL;

    if (!mapping || !mapping->bytes || !(target->access & access) ||
        !sn_region_allows(&mapping->region, request->rkey, target->pd, request->address, length,
                          access) ||
        (atomic && !sn_atomic_is_valid(atomic, request->address)) || !sn_peer_was_live_lately(peer))
        return false;

    uint8_t *bytes = mapping->bytes + (request->address - mapping->region.address);

    if (op != SN_OP_READ)
        return modify(mapping, bytes, request, atomic, value);
    sn_spans_scatter(request->local, 0, bytes, length);
    return true;
}

static void drop(struct sn_port *port, bool all)
{
    for (unsigned i = 0; i < SN_MAPPING_BUCKETS; i++) {
        for (struct sn_mapping **at = &port->mappings[i]; *at;) {
            struct sn_mapping *mapping = *at;

            leave_gate(mapping->peer);
            if (!all && is_current(mapping) && sn_peer_was_live_lately(mapping->peer)) {
                at = &mapping->next;
                continue;
            }
            *at = mapping->next;
            mapping->peer->mapping = NULL;
            if (mapping->bytes)
                munmap(mapping->bytes, mapping->region.length);
            sn_peer_put(mapping->peer);
            free(mapping);
        }
    }
}

void sn_mappings_audit(struct sn_port *port)
{
    drop(port, false);
}

void sn_mappings_destroy(struct sn_port *port)
{
    drop(port, true);
}
