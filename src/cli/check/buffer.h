/* SPDX-License-Identifier: BSD-3-Clause */
/* Registered memory whose contents can be checked. */
#pragma once

#include "cli/check/node.h"

/* The seed of a buffer that waits to be written. */
#define TW_BLANK 0xb1a2cu

struct tw_buffer {
    struct tw_buffer *next;
    uct_mem_h memh;
    size_t length;
    uint8_t data[]; /* followed by a guard, which is not registered */
};

/* Holds SEED's pattern, and lives until the node closes. */
struct tw_buffer *tw_buffer_create(struct tw_node *node, size_t length, unsigned seed);
void tw_buffer_deregister(struct tw_node *node, struct tw_buffer *buffer);
/* Replaces the registration, which at first allows everything but atomics. */
void tw_buffer_register(struct tw_node *node, struct tw_buffer *buffer, unsigned access);
/* Fails if a guard was written to. */
void tw_buffer_destroy_all(struct tw_node *node);

void tw_pattern_fill(uint8_t *data, size_t length, unsigned seed);
bool tw_pattern_holds(const void *data, size_t length, unsigned seed);
/* A blank buffer has received LENGTH bytes of SEED's pattern, and nothing else. */
bool tw_buffer_received(const struct tw_buffer *buffer, size_t length, unsigned seed);

struct tw_remote tw_remote_unpack(struct tw_node *node, uint64_t address, const void *packed_key);
/* Both ranks call this, and each gets the other's buffer. */
struct tw_remote tw_buffer_share(struct tw_node *node, const struct tw_buffer *buffer);
