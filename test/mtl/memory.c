/* SPDX-License-Identifier: BSD-3-Clause */
/* Data with gaps moves in bounded memory, and a send that has completed needs no more calls. */
#include "cases.h"

#include "../mpi/signalling.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TOTAL (32 * MIB)
#define BOUND (12 * MIB)

static size_t status_bytes(const char *key)
{
    FILE *file = fopen("/proc/self/status", "r");
    char line[256];
    size_t kib = 0;

    REQUIRE(file, "cannot read this process's status");
    while (fgets(line, sizeof(line), file)) {
        if (!strncmp(line, key, strlen(key)))
            kib = strtoul(line + strlen(key), NULL, 10);
    }
    fclose(file);
    REQUIRE(kib > 0, "the status has no %s", key);
    return kib * KIB;
}

static size_t peak_reset(void)
{
    FILE *file = fopen("/proc/self/clear_refs", "w");

    REQUIRE(file && fputs("5", file) >= 0 && fclose(file) == 0, "cannot reset the peak of memory");
    return status_bytes("VmHWM:");
}

/* SIDES has a bit for gaps at the sender, and the next for the receiver. */
static void move_total(size_t count, unsigned sides, bool posted)
{
    const size_t length = TOTAL / count, block = (sides >> job.receiver & 1) * KIB;
    struct buffer *buffers = job_calloc(count, sizeof(*buffers));
    MPI_Request *requests = job_requests(count);

    for (size_t i = 0; i < count; i++)
        buffers[i] =
            job.receiver ? buffer_create(length, block) : buffer_create_filled(length, block, i);

    const size_t before = peak_reset();

    if (posted != job.receiver)
        job_barrier();
    for (size_t i = 0; i < count; i++) {
        if (job.receiver)
            buffer_irecv(&buffers[i], job.partner, 0, &requests[i]);
        else
            buffer_isend(&buffers[i], job.partner, 0, false, &requests[i]);
    }
    if (posted == job.receiver)
        job_barrier();
    job_wait_all(requests, count);

    const size_t peak = status_bytes("VmHWM:");

    REQUIRE(peak < before + BOUND, "%zu messages with gaps at sides %u took %zu MiB more", count,
            sides, (peak - before) / MIB);
    for (size_t i = 0; i < count; i++) {
        if (job.receiver)
            buffer_check(&buffers[i], length, i);
        buffer_destroy(&buffers[i]);
    }
    free(buffers);
    free(requests);
}

/* The receive claims a terabyte, of which the message fills the start. */
static void post_vast(size_t length)
{
    struct buffer buffer = buffer_create(length, KIB);
    MPI_Request request;
    MPI_Status status;

    if (job.receiver) {
        const size_t before = status_bytes("VmSize:");

        MPI_Irecv(buffer.data, (int)(MIB * MIB / length), buffer.type, job.partner, 0,
                  MPI_COMM_WORLD, &request);
        REQUIRE(status_bytes("VmSize:") < before + BOUND, "the receive allocated its count");
        job_signal(job.partner);
        MPI_Wait(&request, &status);
        buffer_check_received(&buffer, &status, length, 0);
    } else {
        job_await_signal(job.partner);
        payload_send(length, 0, job.partner, 0);
    }
    buffer_destroy(&buffer);
}

void case_gaps_memory(void)
{
    for (unsigned sides = 1; sides <= 3; sides++) {
        move_total(1, sides, sides != 2);
        move_total(512, sides, sides == 2);
    }
    post_vast(2 * KIB);
    post_vast(MIB);
}

/* The sender makes no MPI call from the end of its send until the receiver has all of the data. */
static void send_and_leave(bool buffered, sem_t *received)
{
    const size_t length = MIB;
    struct buffer buffer =
        job.receiver ? buffer_create(length, 8) : buffer_create_filled(length, KIB, 0);
    int size = 2 * MIB;
    void *attached = job_calloc(1, size);

    MPI_Buffer_attach(attached, size);
    job_barrier();
    if (job.receiver) {
        MPI_Recv(buffer.data, 1, buffer.type, job.partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        sem_post(received);
        buffer_check(&buffer, length, 0);
    } else {
        (buffered ? MPI_Bsend : MPI_Send)(buffer.data, 1, buffer.type, job.partner, 0,
                                          MPI_COMM_WORLD);
        REQUIRE(semaphore_await(received), "a completed send waits for its sender");
    }
    MPI_Buffer_detach(&attached, &size);
    free(attached);
    buffer_destroy(&buffer);
}

void case_gaps_absent_sender(void)
{
    sem_t *received = semaphore_share();

    send_and_leave(false, received);
    sem_close(received);
}

/* This one needs a device that reads from a process without its help. */
void case_gaps_absent_buffered(void)
{
    sem_t *received = semaphore_share();

    send_and_leave(true, received);
    sem_close(received);
}
