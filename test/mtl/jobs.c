/* SPDX-License-Identifier: BSD-3-Clause */
/* Messages between jobs: with a spawned one, and through a port. */
#include "cases.h"

#include <errno.h>
#include <stdlib.h>

/* Eager, synchronous, rendezvous and stream, each way between the first ranks of two groups. */
static void exchange(MPI_Comm other, int round)
{
    static const size_t lengths[] = {8, 4 * KIB, 256 * KIB};

    for (size_t i = 0; job.rank == 0 && i < 2 * COUNT_OF(lengths); i++) {
        struct buffer out = buffer_create_filled(lengths[i / 2], i % 2 * 8, round + i);
        struct buffer in = buffer_create(lengths[i / 2], 0);
        MPI_Request request;
        MPI_Status status;

        MPI_Issend(out.data, out.count, out.type, 0, 0, other, &request);
        MPI_Recv(in.data, in.count, in.type, MPI_ANY_SOURCE, 0, other, &status);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        buffer_check_received(&in, &status, lengths[i / 2], round + i);
        buffer_destroy(&out);
        buffer_destroy(&in);
    }
}

static void reduce_merged(MPI_Comm other)
{
    MPI_Comm all;
    int size, sum = 1;

    MPI_Intercomm_merge(other, false, &all);
    MPI_Comm_size(all, &size);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, all);
    REQUIRE(sum == size && size > job.size, "%d processes summed to %d", size, sum);
    MPI_Comm_free(&all);
}

/* The two jobs part, and meet again through a port. */
static void meet(MPI_Comm other, bool is_parent)
{
    char port[MPI_MAX_PORT_NAME] = "";

    exchange(other, 0);
    reduce_merged(other);
    if (job.rank == 0 && is_parent) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Send(port, sizeof(port), MPI_CHAR, 0, 1, other);
    } else if (job.rank == 0) {
        MPI_Recv(port, sizeof(port), MPI_CHAR, 0, 1, other, MPI_STATUS_IGNORE);
    }
    MPI_Comm_disconnect(&other);
    (is_parent ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                                                     &other);
    exchange(other, 10);
    MPI_Comm_disconnect(&other);
}

/*
 * The first children have gone when the second come. With SPAWN_HOST there is one round, on that
 * host: Open MPI 5.0.7 fails a second there, whatever the pml.
 */
void case_spawn(void)
{
    MPI_Comm other;
    MPI_Info where;

    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        meet(other, false);
        return;
    }
    MPI_Info_create(&where);
    if (getenv("SPAWN_HOST"))
        MPI_Info_set(where, "host", getenv("SPAWN_HOST"));
    for (int round = 0; round < (getenv("SPAWN_HOST") ? 1 : 2); round++) {
        MPI_Comm_spawn(program_invocation_name, (char *[]){"spawn", NULL}, 2, where, 0,
                       MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
        meet(other, true);
    }
    MPI_Info_free(&where);
}
