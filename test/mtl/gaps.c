/* SPDX-License-Identifier: BSD-3-Clause */
/* Data with gaps: its order among other messages, and every way to send and receive it. */
#include "cases.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK    ((size_t)24)
#define MESSAGES 60
#define TAGS     3

struct plan {
    struct buffer buffer; /* of this rank's side */
    int tag;              /* that the receive asks for */
    int message;          /* that it gets; -1 until that is known */
    size_t length;
};

static size_t random_blocks(uint64_t *state)
{
    static const size_t most[] = {10, 300, 400, 12000};

    return random_below(state, most[random_below(state, COUNT_OF(most))] + 1);
}

/* Gives message NUMBER a tag that some receive wants, and returns the receive that MPI gives it. */
static struct plan *plan_match(struct plan *plans, int number, uint64_t *state, int *tag)
{
    size_t i = random_below(state, MESSAGES);

    while (plans[i].message >= 0)
        i = (i + 1) % MESSAGES;
    *tag = plans[i].tag == MPI_ANY_TAG ? (int)random_below(state, TAGS) : plans[i].tag;
    for (i = 0; plans[i].message >= 0 || (plans[i].tag != *tag && plans[i].tag != MPI_ANY_TAG);)
        i++;
    plans[i].message = number;
    return &plans[i];
}

/* Both ranks draw the same numbers. The receives from EARLY on race the sends. */
static void order_round(uint64_t state, int early)
{
    struct plan plans[MESSAGES], *matched[MESSAGES];
    MPI_Request requests[MESSAGES];
    MPI_Status statuses[MESSAGES];
    int tags[MESSAGES];

    for (int i = 0; i < MESSAGES; i++) {
        const size_t length = random_blocks(&state) * BLOCK;

        plans[i] = (struct plan){.length = length, .message = -1};
        plans[i].tag = random_below(&state, 6) ? (int)random_below(&state, TAGS) : MPI_ANY_TAG;
    }
    for (int i = 0; i < MESSAGES; i++)
        matched[i] = plan_match(plans, i, &state, &tags[i]);
    for (int i = 0; i < MESSAGES; i++) {
        const size_t spare = random_below(&state, 2) * random_blocks(&state) * BLOCK;
        const size_t blocks[2] = {random_below(&state, 3) ? 0 : BLOCK, random_below(&state, 2) * 8};
        const int source = random_below(&state, 6) ? job.partner : MPI_ANY_SOURCE;

        if (i == early)
            job_barrier();
        if (job.receiver) {
            plans[i].buffer = buffer_create(plans[i].length + spare, blocks[0]);
            buffer_irecv(&plans[i].buffer, source, plans[i].tag, &requests[i]);
        } else {
            plans[i].buffer = buffer_create_filled(matched[i]->length, blocks[1], i);
        }
    }
    for (int i = 0; !job.receiver && i < MESSAGES; i++)
        buffer_isend(&plans[i].buffer, job.partner, tags[i], i % 4 == 0, &requests[i]);
    MPI_Waitall(MESSAGES, requests, statuses);
    for (int i = 0; i < MESSAGES; i++) {
        if (job.receiver)
            buffer_check_received(&plans[i].buffer, &statuses[i], plans[i].length,
                                  plans[i].message);
        buffer_destroy(&plans[i].buffer);
    }
}

void case_gaps_order(void)
{
    for (int round = 0; round < 12; round++)
        order_round(job.seed * 1000 + round, round % 3 * (MESSAGES - 1) / 2);
}

/* A cancelled receive with gaps leaves its message to the one that waited behind it. */
static void cancel_first(size_t length)
{
    struct buffer first = buffer_create(length, BLOCK), second = buffer_create(length, 0);
    MPI_Request requests[2];
    MPI_Status status;
    int cancelled;

    if (job.receiver) {
        buffer_irecv(&first, job.partner, 0, &requests[0]);
        buffer_irecv(&second, job.partner, 0, &requests[1]);
        MPI_Cancel(&requests[0]);
        MPI_Wait(&requests[0], &status);
        MPI_Test_cancelled(&status, &cancelled);
        REQUIRE(cancelled, "the receive was not cancelled");
        job_signal(job.partner);
        MPI_Wait(&requests[1], &status);
        buffer_check_received(&second, &status, length, 1);
        buffer_check(&first, 0, 0);
    } else {
        job_await_signal(job.partner);
        payload_send(length, 1, job.partner, 0);
    }
    buffer_destroy(&first);
    buffer_destroy(&second);
}

enum way {
    BLOCKING,
    PROBED,
    PERSISTENT,
    TYPE_FREED,
    WAYS
};

static void send_by(enum way way, struct buffer *buffer)
{
    MPI_Request request;
    MPI_Datatype copy;

    if (way == BLOCKING) {
        MPI_Ssend(buffer->data, buffer->count, buffer->type, job.partner, 0, MPI_COMM_WORLD);
    } else if (way == TYPE_FREED) {
        MPI_Type_dup(buffer->type, &copy);
        MPI_Isend(buffer->data, buffer->count, copy, job.partner, 0, MPI_COMM_WORLD, &request);
        MPI_Type_free(&copy);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        for (int start = 0; start <= (way == PERSISTENT); start++)
            MPI_Send(buffer->data, buffer->count, buffer->type, job.partner, 0, MPI_COMM_WORLD);
    }
}

static void receive_by(enum way way, struct buffer *buffer, MPI_Status *status)
{
    MPI_Request request;
    MPI_Message message;
    MPI_Datatype copy;
    int length;

    if (way == BLOCKING) {
        MPI_Recv(buffer->data, buffer->count, buffer->type, job.partner, 0, MPI_COMM_WORLD, status);
    } else if (way == PROBED) {
        MPI_Mprobe(job.partner, MPI_ANY_TAG, MPI_COMM_WORLD, &message, status);
        MPI_Get_count(status, MPI_BYTE, &length);
        REQUIRE((size_t)length == buffer->capacity, "the probe saw %d bytes", length);
        MPI_Mrecv(buffer->data, buffer->count, buffer->type, &message, status);
    } else if (way == PERSISTENT) {
        MPI_Recv_init(buffer->data, buffer->count, buffer->type, job.partner, 0, MPI_COMM_WORLD,
                      &request);
        for (int start = 0; start < 2; start++) {
            buffer_check_bounds(buffer);
            MPI_Start(&request);
            MPI_Wait(&request, status);
        }
        MPI_Request_free(&request);
    } else {
        MPI_Type_dup(buffer->type, &copy);
        MPI_Irecv(buffer->data, buffer->count, copy, job.partner, 0, MPI_COMM_WORLD, &request);
        MPI_Type_free(&copy);
        MPI_Wait(&request, status);
    }
}

/* Pieces of a power of two end inside these elements. */
static void split_elements(bool sender_has_gaps)
{
    enum {
        COUNT = 50000
    };
    struct element {
        char mark;
        double value;
    } *spread = job_calloc(COUNT, sizeof(*spread));
    struct __attribute__((packed)) {
        char mark;
        double value;
    } *dense = job_calloc(COUNT, sizeof(*dense));
    const bool has_gaps = job.receiver || sender_has_gaps;
    MPI_Datatype loose, type;

    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, has_gaps ? 8 : 1},
                           (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE}, &loose);
    MPI_Type_create_resized(loose, 0, has_gaps ? sizeof(*spread) : sizeof(*dense), &type);
    MPI_Type_commit(&type);
    for (int i = 0; !job.receiver && i < COUNT; i++) {
        dense[i].mark = spread[i].mark = (char)i;
        dense[i].value = spread[i].value = i / 7.0;
    }
    if (job.receiver)
        MPI_Recv(spread, COUNT, type, job.partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(has_gaps ? (void *)spread : dense, COUNT, type, job.partner, 0, MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++)
        REQUIRE(spread[i].mark == (char)i && spread[i].value == i / 7.0, "element %d is wrong", i);
    MPI_Type_free(&loose);
    MPI_Type_free(&type);
    free(spread);
    free(dense);
}

void case_gaps_calls(void)
{
    static const size_t lengths[] = {4 * BLOCK, 100 * BLOCK, 16 * KIB * BLOCK};

    for (size_t i = 0; i < COUNT_OF(lengths) * WAYS * 2; i++) {
        const size_t length = lengths[i / 2 / WAYS];
        struct buffer buffer = job.receiver ? buffer_create(length, BLOCK)
                                            : buffer_create_filled(length, i % 2 * 8, i);
        MPI_Status status;

        if (job.receiver) {
            receive_by(i / 2 % WAYS, &buffer, &status);
            buffer_check_received(&buffer, &status, length, i);
        } else {
            send_by(i / 2 % WAYS, &buffer);
        }
        buffer_destroy(&buffer);
    }
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        cancel_first(lengths[i]);
    split_elements(false);
    split_elements(true);
}
