/* SPDX-License-Identifier: BSD-3-Clause */
/* Message buffers, contiguous or strided, with seeded payloads and guard bytes. */
#pragma once

#include "job.h"

struct buffer {
    uint8_t *data;
    size_t capacity; /* payload bytes, without the gaps */
    size_t block;    /* payload bytes between two gaps; 0 if contiguous */
    int count;       /* with `type`, how MPI is told of the buffer */
    MPI_Datatype type;
};

/* Every byte starts as a guard byte. `capacity` is a multiple of a nonzero `block`. */
struct buffer buffer_create(size_t capacity, size_t block);
struct buffer buffer_create_filled(size_t length, size_t block, uint64_t id);
void buffer_destroy(struct buffer *buffer);

/* Requires the first `length` bytes of payload `id`, and guard bytes everywhere else. */
void buffer_check(const struct buffer *buffer, size_t length, uint64_t id);
/* The same for a finished receive, whose status must give that length. */
void buffer_check_received(const struct buffer *buffer, const MPI_Status *status, size_t length,
                           uint64_t id);
/* Requires guard bytes around the buffer and in its gaps, and erases the payload. */
void buffer_check_bounds(struct buffer *buffer);

void buffer_irecv(struct buffer *buffer, int source, int tag, MPI_Request *request);
void buffer_isend(struct buffer *buffer, int target, int tag, bool synchronous,
                  MPI_Request *request);

/* Blocking forms that bring their own buffer. */
void payload_send(size_t length, uint64_t id, int target, int tag);
void payload_receive(size_t length, uint64_t id, int source, int tag);
