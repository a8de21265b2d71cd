/* SPDX-License-Identifier: BSD-3-Clause */
/* Probes and matched probes, beside a posted receive whose message they must not see. */
#include "buffer.h"
#include "cases.h"

#define MESSAGES   6 /* a message's tag is its number */
#define POSTED_TAG 100
#define UNUSED_TAG 101

static const size_t lengths[MESSAGES] = {300 * KIB, 0, 8, 2 * KIB, 12 * KIB, 1};

static void messages_send(void)
{
    struct buffer buffers[MESSAGES];
    MPI_Request requests[MESSAGES];

    job_await_signal(job.partner);
    payload_send(2 * KIB, POSTED_TAG, job.partner, POSTED_TAG);
    for (int i = 0; i < MESSAGES; i++) {
        buffers[i] = buffer_create_filled(lengths[i], 0, (uint64_t)i);
        buffer_isend(&buffers[i], job.partner, i, i % 2, &requests[i]);
    }
    job_wait_all(requests, MESSAGES);
    for (int i = 0; i < MESSAGES; i++)
        buffer_destroy(&buffers[i]);
}

static void status_check(const MPI_Status *status, int number)
{
    int length;

    MPI_Get_count(status, MPI_BYTE, &length);
    REQUIRE(status->MPI_SOURCE == job.partner && status->MPI_TAG == number &&
                (size_t)length == lengths[number],
            "a probe for message %d found rank %d, tag %d, %d bytes", number, status->MPI_SOURCE,
            status->MPI_TAG, length);
}

static void require_no_message(int tag)
{
    int found;

    MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    REQUIRE(!found, "a probe for tag %d found a message that is not there", tag);
}

static void messages_probe(void)
{
    MPI_Status status;

    for (int i = MESSAGES - 1; i >= 0; i--) {
        MPI_Probe(job.partner, i, MPI_COMM_WORLD, &status);
        status_check(&status, i);
    }
    require_no_message(UNUSED_TAG);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Probe(i % 2 ? MPI_ANY_SOURCE : job.partner, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        status_check(&status, i);
        payload_receive(lengths[i], (uint64_t)i, job.partner, i);
    }
}

static void messages_claim(void)
{
    MPI_Message messages[MESSAGES];
    MPI_Status status;

    for (int i = 0; i < MESSAGES; i++) {
        MPI_Mprobe(i % 2 ? MPI_ANY_SOURCE : job.partner, MPI_ANY_TAG, MPI_COMM_WORLD, &messages[i],
                   &status);
        status_check(&status, i);
    }
    require_no_message(MPI_ANY_TAG);
    for (int i = MESSAGES - 1; i >= 0; i--) {
        struct buffer buffer = buffer_create(lengths[i], 0);

        MPI_Mrecv(buffer.data, buffer.count, buffer.type, &messages[i], &status);
        buffer_check_received(&buffer, &status, lengths[i], (uint64_t)i);
        buffer_destroy(&buffer);
    }
}

static void probe_run(void (*messages_receive)(void))
{
    if (!job.receiver) {
        messages_send();
        return;
    }
    struct buffer posted = buffer_create(2 * KIB, 0);
    MPI_Request request;

    buffer_irecv(&posted, job.partner, POSTED_TAG, &request);
    job_signal(job.partner);
    messages_receive();
    require_no_message(MPI_ANY_TAG);
    job_wait_all(&request, 1);
    buffer_check(&posted, 2 * KIB, POSTED_TAG);
    buffer_destroy(&posted);
}

void case_probe(void)
{
    probe_run(messages_probe);
}

void case_matched_probe(void)
{
    probe_run(messages_claim);
}
