/* SPDX-License-Identifier: BSD-3-Clause */
/* Message buffers, contiguous or strided, with seeded payloads and guard bytes. */
#include "buffer.h"

#include <stdlib.h>
#include <string.h>

#define GUARD_BYTE 0xa5
#define GUARD_SIZE ((size_t)131) /* longer than any header, and odd to misalign the data */
#define GAP_SIZE   ((size_t)5)

static size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Bytes from the first guard to the last. */
static size_t buffer_span(const struct buffer *buffer)
{
    size_t gaps = buffer->block ? buffer->capacity / buffer->block : 0;

    return buffer->capacity + gaps * GAP_SIZE + 2 * GUARD_SIZE;
}

static uint8_t *image_create(const struct buffer *buffer)
{
    uint8_t *image = malloc(buffer_span(buffer));

    REQUIRE(image, "no memory for a buffer of %zu bytes", buffer->capacity);
    return memset(image, GUARD_BYTE, buffer_span(buffer));
}

/* Every word differs, so data at a wrong offset shows as surely as another message's. */
static void payload_generate(uint8_t *data, size_t length, uint64_t id)
{
    uint64_t word = (id + (job.seed << 48) + 1) * 0x9e3779b97f4a7c15ULL;
    size_t offset = 0;

    word ^= word >> 29;
    for (; offset + sizeof(word) <= length; offset += sizeof(word)) {
        memcpy(data + offset, &word, sizeof(word));
        word += 0xd1342543de82ef95ULL;
    }
    memcpy(data + offset, &word, length - offset);
}

static void payload_write(uint8_t *data, size_t block, size_t length, uint64_t id)
{
    if (!block) {
        payload_generate(data, length, id);
        return;
    }
    uint8_t *packed = job_calloc(length, 1);

    payload_generate(packed, length, id);
    for (size_t done = 0; done < length; done += block, data += block + GAP_SIZE)
        memcpy(data, packed + done, min_size(block, length - done));
    free(packed);
}

struct buffer buffer_create(size_t capacity, size_t block)
{
    struct buffer buffer = {
        .capacity = capacity, .block = block, .count = (int)capacity, .type = MPI_BYTE};

    buffer.data = image_create(&buffer) + GUARD_SIZE;
    if (block) {
        MPI_Type_vector((int)(capacity / block), (int)block, (int)(block + GAP_SIZE), MPI_BYTE,
                        &buffer.type);
        MPI_Type_commit(&buffer.type);
        buffer.count = 1;
    }
    return buffer;
}

struct buffer buffer_create_filled(size_t length, size_t block, uint64_t id)
{
    struct buffer buffer = buffer_create(length, block);

    payload_write(buffer.data, block, length, id);
    return buffer;
}

void buffer_destroy(struct buffer *buffer)
{
    if (buffer->block)
        MPI_Type_free(&buffer->type);
    /* A transport that reads a send buffer after completing the send must get wrong data. */
    explicit_bzero(buffer->data - GUARD_SIZE, buffer_span(buffer));
    free(buffer->data - GUARD_SIZE);
}

void buffer_check(const struct buffer *buffer, size_t length, uint64_t id)
{
    const uint8_t *actual = buffer->data - GUARD_SIZE;
    uint8_t *wanted = image_create(buffer);

    payload_write(wanted + GUARD_SIZE, buffer->block, length, id);
    if (memcmp(actual, wanted, buffer_span(buffer)) != 0) {
        for (size_t i = 0; i < buffer_span(buffer); i++)
            REQUIRE(actual[i] == wanted[i],
                    "byte %td is %#x, not %#x (payload %#llx of %zu bytes, buffer of %zu, "
                    "block %zu)",
                    (ptrdiff_t)(i - GUARD_SIZE), actual[i], wanted[i], (unsigned long long)id,
                    length, buffer->capacity, buffer->block);
        REQUIRE(false, "a buffer of %zu bytes changed while it was checked", buffer->capacity);
    }
    free(wanted);
}

void buffer_check_received(const struct buffer *buffer, const MPI_Status *status, size_t length,
                           uint64_t id)
{
    int received;

    MPI_Get_count(status, MPI_BYTE, &received);
    REQUIRE((size_t)received == length, "payload %#llx has %d bytes, not %zu",
            (unsigned long long)id, received, length);
    buffer_check(buffer, length, id);
}

void buffer_check_bounds(struct buffer *buffer)
{
    payload_write(buffer->data, buffer->block, buffer->capacity, 0);
    buffer_check(buffer, buffer->capacity, 0);
}

void buffer_irecv(struct buffer *buffer, int source, int tag, MPI_Request *request)
{
    MPI_Irecv(buffer->data, buffer->count, buffer->type, source, tag, MPI_COMM_WORLD, request);
}

void buffer_isend(struct buffer *buffer, int target, int tag, bool synchronous,
                  MPI_Request *request)
{
    (synchronous ? MPI_Issend : MPI_Isend)(buffer->data, buffer->count, buffer->type, target, tag,
                                           MPI_COMM_WORLD, request);
}

void payload_send(size_t length, uint64_t id, int target, int tag)
{
    struct buffer buffer = buffer_create_filled(length, 0, id);

    MPI_Send(buffer.data, buffer.count, buffer.type, target, tag, MPI_COMM_WORLD);
    buffer_destroy(&buffer);
}

void payload_receive(size_t length, uint64_t id, int source, int tag)
{
    struct buffer buffer = buffer_create(length, 0);
    MPI_Status status;

    MPI_Recv(buffer.data, buffer.count, buffer.type, source, tag, MPI_COMM_WORLD, &status);
    buffer_check_received(&buffer, &status, length, id);
    buffer_destroy(&buffer);
}
