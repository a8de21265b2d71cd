/* SPDX-License-Identifier: BSD-3-Clause */
/* One address in changing roles, which a registration cache must not confuse. */
#include "buffer.h"
#include "cases.h"

#include <string.h>
#include <sys/mman.h>

/* Sends from the pages, and then receives into them. */
static void pages_exchange(void *pages, size_t length, uint64_t id, int send_protection)
{
    struct buffer copy = buffer_create_filled(length, 0, id);
    MPI_Request request;

    memcpy(pages, copy.data, length);
    REQUIRE(mprotect(pages, length, send_protection) == 0, "cannot protect %zu bytes", length);
    MPI_Send(pages, copy.count, MPI_BYTE, job.partner, 0, MPI_COMM_WORLD);
    REQUIRE(mprotect(pages, length, PROT_READ | PROT_WRITE) == 0, "cannot open %zu bytes", length);

    MPI_Irecv(pages, copy.count, MPI_BYTE, job.partner, 0, MPI_COMM_WORLD, &request);
    job_signal(job.partner);
    job_wait_all(&request, 1);
    memcpy(copy.data, pages, length);
    buffer_check(&copy, length, ~id);
    buffer_destroy(&copy);
}

static void pages_answer(size_t length, uint64_t id)
{
    payload_receive(length, id, job.partner, 0);
    job_await_signal(job.partner);
    payload_send(length, ~id, job.partner, 0);
}

void case_buffer_reuse(void)
{
    static const size_t lengths[] = {2 * KIB, 7 * KIB, 32 * KIB, 512 * KIB};
    static const int protections[] = {PROT_READ | PROT_WRITE, PROT_READ, PROT_READ | PROT_WRITE};
    uint64_t id = 0;

    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        for (size_t j = 0; j < COUNT_OF(protections); j++, id++) {
            if (!job.receiver) {
                pages_answer(lengths[i], id);
                continue;
            }
            /* The kernel hands the same address out again, with other pages behind it. */
            void *pages =
                mmap(NULL, lengths[i], PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

            REQUIRE(pages != MAP_FAILED, "cannot map %zu bytes", lengths[i]);
            pages_exchange(pages, lengths[i], id, protections[j]);
            munmap(pages, lengths[i]);
        }
    }
}
