/* SPDX-License-Identifier: BSD-3-Clause */
/* Fills, registers and verifies buffers. */

#include "cli/check/buffer.h"

#include <stdlib.h>

#define GUARD_LENGTH 64
#define GUARD_SEED   0x6a2du

/* No two seeds, and no two offsets, give the same sequence of bytes. */
static uint8_t pattern(size_t offset, unsigned seed)
{
    uint64_t mixed = (offset + ((uint64_t)seed << 32) + 1) * UINT64_C(0x9e3779b97f4a7c15);

    return (uint8_t)(mixed >> 56 ^ mixed >> 37);
}

void tw_pattern_fill(uint8_t *data, size_t length, unsigned seed)
{
    for (size_t i = 0; i < length; i++)
        data[i] = pattern(i, seed);
}

static bool range_holds(const uint8_t *data, size_t from, size_t to, unsigned seed)
{
    for (size_t i = from; i < to; i++) {
        if (data[i] != pattern(i, seed))
            return false;
    }
    return true;
}

bool tw_pattern_holds(const void *data, size_t length, unsigned seed)
{
    return range_holds(data, 0, length, seed);
}

bool tw_buffer_received(const struct tw_buffer *buffer, size_t length, unsigned seed)
{
    return range_holds(buffer->data, 0, length, seed) &&
           range_holds(buffer->data, length, buffer->length, TW_BLANK);
}

void tw_buffer_deregister(struct tw_node *node, struct tw_buffer *buffer)
{
    if (buffer->memh)
        tw_require_ok(uct_md_mem_dereg(node->uct.md, buffer->memh));
    buffer->memh = NULL;
}

void tw_buffer_register(struct tw_node *node, struct tw_buffer *buffer, unsigned access)
{
    tw_buffer_deregister(node, buffer);
    /* UCT registers no empty range. */
    tw_require_ok(uct_md_mem_reg(node->uct.md, buffer->data, buffer->length ? buffer->length : 1,
                                 access, &buffer->memh));
}

struct tw_buffer *tw_buffer_create(struct tw_node *node, size_t length, unsigned seed)
{
    struct tw_buffer *buffer = malloc(sizeof(*buffer) + length + GUARD_LENGTH);

    tw_require(buffer);
    *buffer = (struct tw_buffer){.next = node->buffers, .length = length};
    node->buffers = buffer;
    tw_pattern_fill(buffer->data, length, seed);
    tw_pattern_fill(buffer->data + length, GUARD_LENGTH, GUARD_SEED);
    tw_buffer_register(node, buffer, UCT_MD_MEM_ACCESS_RMA);
    return buffer;
}

void tw_buffer_destroy_all(struct tw_node *node)
{
    while (node->buffers) {
        struct tw_buffer *buffer = node->buffers;

        node->buffers = buffer->next;
        tw_require(tw_pattern_holds(buffer->data + buffer->length, GUARD_LENGTH, GUARD_SEED));
        tw_buffer_deregister(node, buffer);
        free(buffer);
    }
}

/* An unpacked key of Tagwire's is only a number, so it stays valid after its release. */
struct tw_remote tw_remote_unpack(struct tw_node *node, uint64_t address, const void *packed_key)
{
    uct_rkey_bundle_t bundle;

    tw_require_ok(uct_rkey_unpack(node->uct.component, packed_key, &bundle));
    tw_require_ok(uct_rkey_release(node->uct.component, &bundle));
    return (struct tw_remote){.address = address, .rkey = bundle.rkey};
}

struct tw_remote tw_buffer_share(struct tw_node *node, const struct tw_buffer *buffer)
{
    struct {
        uint64_t address;
        uint8_t key[32];
    } shared = {.address = (uintptr_t)buffer->data};

    tw_require_ok(uct_md_mkey_pack(node->uct.md, buffer->memh, shared.key));
    tw_node_exchange(node, &shared, &shared, sizeof(shared));
    return tw_remote_unpack(node, shared.address, shared.key);
}
