/* SPDX-License-Identifier: BSD-3-Clause */
/* Ranks that fork while receives are posted and sends are under way. */
#include "../mpi/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum child {
    EXITS,
    EXECUTES,
    STAYS,
    CHILD_KINDS
};

static const size_t lengths[] = {8, 4 * KIB, MIB};

/* A child's pages are its own: its writes reach no message, and no message reaches them. */
static _Noreturn void child_run(enum child kind, struct buffer *in, struct buffer *out, int gate)
{
    char token;

    if (kind == EXECUTES) {
        execlp("true", "true", NULL);
        _exit(EXIT_FAILURE);
    }
    memset(in->data, 1, in->capacity);
    memset(out->data, 1, out->capacity);
    if (kind == STAYS && read(gate, &token, 1) != 1)
        _exit(EXIT_FAILURE);
    /* exit, not _exit: the libraries' destructors run, and must leave the parent's queues alone. */
    exit(memcmp(in->data, out->data, in->capacity) != 0);
}

static void child_await(pid_t child)
{
    int status;

    REQUIRE(waitpid(child, &status, 0) == child && status == 0, "a child ended with %#x", status);
}

static void exchange_across_fork(enum child kind, size_t length, uint64_t id)
{
    struct buffer in = buffer_create(length, 0), out = buffer_create_filled(length, 0, id);
    MPI_Request requests[2];
    int gate[2];

    REQUIRE(pipe(gate) == 0, "no pipe");
    buffer_irecv(&in, job.partner, 0, &requests[0]);
    job_barrier();
    if (job.receiver)
        buffer_isend(&out, job.partner, 0, false, &requests[1]);

    const pid_t child = fork();
    REQUIRE(child >= 0, "no child");
    if (child == 0)
        child_run(kind, &in, &out, gate[0]);
    if (kind != STAYS)
        child_await(child);

    if (!job.receiver)
        buffer_isend(&out, job.partner, 0, false, &requests[1]);
    job_wait_all(requests, 2);
    buffer_check(&in, length, id);
    if (kind == STAYS) {
        REQUIRE(write(gate[1], "", 1) == 1, "cannot release the child");
        child_await(child);
    }
    close(gate[0]);
    close(gate[1]);
    buffer_destroy(&in);
    buffer_destroy(&out);
}

int main(int argc, char **argv)
{
    uint64_t id = 0;

    MPI_Init(&argc, &argv);
    job_init();
    job.running_case = "fork";
    job_barrier();
    for (enum child kind = 0; kind < CHILD_KINDS; kind++) {
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            exchange_across_fork(kind, lengths[i], ++id);
    }
    puts("passed:");
    job_cleanup();
    MPI_Finalize();
    return 0;
}
