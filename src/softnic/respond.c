/* SPDX-License-Identifier: BSD-3-Clause */
/* The responder for all but plain sends: fragments, writes, atomics, answers. */

#include "softnic/respond.h"

#include "base/atomic.h"
#include "base/memcheck.h"
#include "softnic/handover.h"
#include "softnic/spans.h"

#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

static void drop_message(struct sn_inbound *inbound)
{
    free(inbound->message);
    inbound->message = NULL;
}

/* The model gets only whole messages, so a sender that dies in mid-message uses up no receive. */
static enum sn_status reassemble(struct sn_port *port, struct sn_inbound *inbound,
                                 const struct sn_packet *packet, const void *data)
{
    if (packet->message_length > SN_MAX_MESSAGE)
        return SN_REMOTE_INVALID;
    if (packet->offset == 0) {
        drop_message(inbound);
        inbound->message_length = packet->message_length;
        inbound->received = 0;
        inbound->message = malloc(inbound->message_length);
        if (!inbound->message)
            return SN_AGAIN;
    }
    if (!inbound->message || packet->offset != inbound->received ||
        packet->length > inbound->message_length - inbound->received)
        return SN_REMOTE_INVALID;

    memcpy(inbound->message + packet->offset, data, packet->length);
    if (packet->offset + packet->length < inbound->message_length) {
        inbound->received += packet->length;
        return SN_OK;
    }
    const enum sn_status status =
        port->model->receive(port, packet, inbound->message, inbound->message_length);
    if (status != SN_AGAIN)
        drop_message(inbound);
    return status;
}

void *sn_respond_resolve(const struct sn_port *port, uint16_t qp_index, uint32_t rkey,
                         uint64_t address, uint32_t length, unsigned access)
{
    const struct sn_target *target = sn_port_target(port, qp_index);

    if (atomic_load(&target->service) < SN_SERVICE_CONNECTED || !(target->access & access))
        return NULL;
    return sn_memory_resolve(port->memory, rkey, target->pd, address, length, access);
}

/* Every fragment is checked against the whole range, so a bad write touches no byte. */
static void *resolve(const struct sn_port *port, const struct sn_packet *packet, uint32_t length,
                     unsigned access)
{
    return sn_respond_resolve(port, packet->target, packet->rkey, packet->address, length, access);
}

static enum sn_status write_fragment(const struct sn_port *port, const struct sn_packet *packet,
                                     const uint8_t *data)
{
    uint8_t *start = resolve(port, packet, packet->message_length, IBV_ACCESS_REMOTE_WRITE);

    if (!start)
        return SN_REMOTE_ACCESS;
    if (packet->length == 0 || (uint64_t)packet->offset + packet->length > packet->message_length)
        return SN_REMOTE_INVALID;
    sn_spans_write((struct sn_spans){&(struct iovec){(void *)data, packet->length}, 1},
                   start + packet->offset, packet->length);
    return SN_OK;
}

static uint64_t atomic_result(const void *operation, uint64_t old)
{
    const struct sn_atomic *atomic = operation;
    const uint64_t mask = atomic->operand_mask;

    if (!atomic->is_swap) /* each field's top bit is added by XOR, so that no carry leaves it */
        return ((old & ~mask) + (atomic->operand & ~mask)) ^ ((old ^ atomic->operand) & mask);
    if ((old ^ atomic->compare) & atomic->compare_mask)
        return old;
    return (old & ~mask) | (atomic->operand & mask);
}

uint64_t sn_atomic_apply(const struct sn_atomic *atomic, void *word)
{
    /* One instruction takes the cache line once. A load and a swap may lose it in between. */
    if (atomic->size == sizeof(uint64_t) && !atomic->is_swap && atomic->operand_mask == 0)
        return __atomic_fetch_add((uint64_t *)word, atomic->operand, __ATOMIC_SEQ_CST);
    if (atomic->size == sizeof(uint64_t) && atomic->is_swap && atomic->operand_mask == UINT64_MAX) {
        uint64_t old = atomic->compare;

        if (atomic->compare_mask == 0)
            return __atomic_exchange_n((uint64_t *)word, atomic->operand, __ATOMIC_SEQ_CST);
        if (atomic->compare_mask == UINT64_MAX) {
            __atomic_compare_exchange_n((uint64_t *)word, &old, atomic->operand, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
            return old;
        }
    }
    return tw_atomic_update(word, atomic->size, atomic_result, atomic);
}

static enum sn_status apply_atomic(const struct sn_port *port, const struct sn_packet *packet,
                                   const void *data, uint64_t *old)
{
    struct sn_atomic atomic;

    if (packet->length != sizeof(atomic))
        return SN_REMOTE_INVALID;
    memcpy(&atomic, data, sizeof(atomic));
    if (!sn_atomic_is_valid(&atomic, packet->address))
        return SN_REMOTE_INVALID;
    void *word = resolve(port, packet, atomic.size, IBV_ACCESS_REMOTE_ATOMIC);
    if (!word)
        return SN_REMOTE_ACCESS;
    *old = sn_atomic_apply(&atomic, word);
    return SN_OK;
}

/* The lock keeps another thread from deregistering the key between its check and the write. */
static enum sn_status modify(const struct sn_port *port, const struct sn_packet *packet,
                             const void *data, uint64_t *old)
{
    pthread_mutex_lock(&port->memory->lock);
    const enum sn_status status = (packet->kind & SN_OP_MASK) == SN_OP_WRITE
                                      ? write_fragment(port, packet, data)
                                      : apply_atomic(port, packet, data, old);
    pthread_mutex_unlock(&port->memory->lock);
    return status;
}

/* Nobody knows which bytes of such a region were written, so all count as written. */
static void note_untold(const struct sn_port *port)
{
    const uint64_t keys = atomic_exchange(&port->inbox.header->untold_keys, 0);

    for (uint32_t i = 0; keys && i < port->memory->used; i++) {
        const struct sn_region *region = &port->memory->regions[i];

        if ((keys & sn_untold_bit(i)) && region->key && (region->access & IBV_ACCESS_REMOTE_WRITE))
            tw_note_written((void *)(uintptr_t)region->address, region->length);
    }
}

/* The key is checked again, because the memory may have been put to a new use since the write. */
static enum sn_status note_written(const struct sn_port *port, const struct sn_packet *packet)
{
    const void *start = resolve(port, packet, packet->message_length, IBV_ACCESS_REMOTE_WRITE);

    if (start)
        tw_note_written(start, packet->message_length);
    note_untold(port);
    return SN_OK;
}

static enum sn_status execute(struct sn_port *port, uint32_t lane_index, struct sn_packet *packet,
                              uint64_t *value)
{
    const uint8_t *data = sn_packet_data(&port->inbox.header->lanes[lane_index], packet);

    if (!data)
        return SN_REMOTE_INVALID;
    switch (packet->kind & SN_OP_MASK) {
    case SN_OP_VOID:
        return SN_OK;
    case SN_OP_SEND:
        if (packet->kind & SN_FRAGMENT)
            return reassemble(port, &port->inbound[lane_index], packet, data);
        return port->model->receive(port, packet, data, packet->length);
    case SN_OP_WRITE:
    case SN_OP_ATOMIC:
        return modify(port, packet, data, value);
    case SN_OP_WRITE_NOTICE:
        return port->model->receive(port, packet, NULL, packet->message_length);
    case SN_OP_HANDOVER:
        return sn_handover_take(port, &port->inbound[lane_index], packet, data);
    case SN_OP_WRITTEN:
        return note_written(port, packet);
    default:
        return SN_REMOTE_INVALID;
    }
}

TW_NOINLINE enum sn_status sn_respond(struct sn_port *port, uint32_t lane_index,
                                      struct sn_packet *packet, uint32_t position)
{
    struct sn_lane *lane = &port->inbox.header->lanes[lane_index];
    uint64_t value = 0;
    const enum sn_status status = execute(port, lane_index, packet, &value);

    if (status != SN_AGAIN && (packet->kind & SN_ACKNOWLEDGE)) {
        lane->answer_value = value;
        atomic_store_explicit(&lane->answer, (uint64_t)(position + 1) << 32 | status,
                              memory_order_release);
    }
    return status;
}
