/* SPDX-License-Identifier: BSD-3-Clause */
/* Persistent sends, and datatypes whose data does not start at the buffer's address. */
#include "cases.h"

#include <stdlib.h>
#include <string.h>

#define STARTS 5

typedef int send_init_fn(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static void persistent_send(send_init_fn *init, size_t length, size_t block)
{
    struct buffer buffer = buffer_create_filled(length, block, 0);
    MPI_Request request;

    init(buffer.data, buffer.count, buffer.type, job.partner, 0, MPI_COMM_WORLD, &request);
    for (int start = 0; start < STARTS; start++) {
        struct buffer next = buffer_create_filled(length, block, start);

        MPI_Sendrecv(next.data, next.count, next.type, 0, 0, buffer.data, buffer.count, buffer.type,
                     0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        buffer_destroy(&next);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    buffer_destroy(&buffer);
}

/* Each start must send what the buffer holds then. */
void case_persistent(void)
{
    static send_init_fn *const inits[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init};
    static const size_t lengths[] = {0, 16, 4 * KIB, 64 * KIB};
    int size = 4 * MIB;
    void *attached = job_calloc(1, size);

    MPI_Buffer_attach(attached, size);
    for (size_t i = 0; i < COUNT_OF(inits) * COUNT_OF(lengths) * 2; i++) {
        const size_t length = lengths[i / 2 % COUNT_OF(lengths)];

        for (int start = 0; job.receiver && start < STARTS; start++)
            payload_receive(length, start, job.partner, 0);
        if (!job.receiver)
            persistent_send(inits[i / 2 / COUNT_OF(lengths)], length, i % 2 * 8);
    }
    MPI_Buffer_detach(&attached, &size);
    free(attached);
}

static void displaced_pass(MPI_Datatype type, int way)
{
    const int sent[4] = {-1, way, way + 1, -1};
    int got[4] = {0};
    MPI_Request requests[2];

    if (way == 0) {
        MPI_Irecv(got, 1, type, job.partner, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(sent, 1, type, job.partner, 0, MPI_COMM_WORLD, &requests[1]);
    } else {
        MPI_Recv_init(got, 1, type, job.partner, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Send_init(sent, 1, type, job.partner, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Startall(2, requests);
    }
    job_wait_all(requests, 2);
    REQUIRE(memcmp(got, (int[4]){0, way, way + 1, 0}, sizeof(got)) == 0, "got %d %d %d %d", got[0],
            got[1], got[2], got[3]);
    for (int i = 0; way == 1 && i < 2; i++)
        MPI_Request_free(&requests[i]);
}

void case_displaced_type(void)
{
    MPI_Datatype type;

    MPI_Type_create_indexed_block(1, 2, (int[]){1}, MPI_INT, &type);
    MPI_Type_commit(&type);
    displaced_pass(type, 0);
    displaced_pass(type, 1);
    MPI_Type_free(&type);
}

/* After a failed wait, Open MPI frees every request of the array that shows an error. */
void case_failed_wait(void)
{
    const int sent[2] = {1, 2};
    int got[2] = {0}, index;
    MPI_Request requests[2];

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int round = 0; round < 3; round++) {
        for (int tag = 0; tag < 2; tag++)
            MPI_Irecv(&got[tag], 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[tag]);
        for (int tag = 1; tag >= 0; tag--) {
            REQUIRE(requests[tag] != MPI_REQUEST_NULL, "a pending receive was freed");
            MPI_Send(sent, 2, MPI_INT, 0, tag, MPI_COMM_SELF);
            REQUIRE(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE) == MPI_ERR_TRUNCATE &&
                        index == tag,
                    "receive %d was not truncated", tag);
        }
    }
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}
