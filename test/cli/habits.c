/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * habits HABIT: the last rank receives 200 messages from the one before it, in a way that gives
 * --stats one cause to find. It also sends one message of no bytes for each batch.
 */
#include <mpi.h>
#include <stdbool.h>
#include <string.h>

enum {
    MESSAGES = 200,
    SIZE = 2048,
    SIGNAL = MESSAGES,
};

static char buffers[MESSAGES][2 * SIZE];
static const char *habit;

static bool is(const char *name)
{
    return !strcmp(habit, name);
}

static void send_batch(int receiver, int batch)
{
    MPI_Recv(NULL, 0, MPI_BYTE, receiver, SIGNAL, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < batch; i++)
        MPI_Send(buffers[i], is("small") ? 8 : SIZE, MPI_BYTE, receiver, i, MPI_COMM_WORLD);
}

static void post(int sender, int i, MPI_Datatype gaps, MPI_Request *request)
{
    const bool is_first = i == 0;
    MPI_Message message;

    if (is("probed")) {
        MPI_Mprobe(sender, i, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Imrecv(buffers[i], SIZE, MPI_BYTE, &message, request);
    } else if (is("gaps")) {
        MPI_Irecv(buffers[i], 1, gaps, sender, i, MPI_COMM_WORLD, request);
    } else {
        MPI_Irecv(buffers[i], is("small") ? 8 : SIZE, MPI_BYTE,
                  is("any-source") || (is("behind") && is_first) ? MPI_ANY_SOURCE : sender, i,
                  MPI_COMM_WORLD, request);
    }
}

static void receive_batch(int sender, int batch, MPI_Datatype gaps)
{
    const bool is_late = is("late") || is("probed");
    MPI_Request requests[MESSAGES];

    if (is_late) {
        MPI_Send(NULL, 0, MPI_BYTE, sender, SIGNAL, MPI_COMM_WORLD);
        MPI_Probe(sender, batch - 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < batch; i++)
        post(sender, i, gaps, &requests[i]);
    if (!is_late)
        MPI_Send(NULL, 0, MPI_BYTE, sender, SIGNAL, MPI_COMM_WORLD);
    for (int i = 0; i < batch; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

static int meet_at_finalize(MPI_Comm self, int key, void *value, void *state)
{
    (void)self, (void)key, (void)value, (void)state;
    return MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Datatype gaps;
    int rank, ranks;

    habit = argv[argc - 1];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Type_vector(SIZE / 8, 8, 16, MPI_BYTE, &gaps);
    MPI_Type_commit(&gaps);

    const int batch = is("deep") ? MESSAGES : 5;

    for (int done = 0; done < MESSAGES && !is("silent") && !is("finalizing"); done += batch) {
        if (rank == ranks - 1)
            receive_batch(rank - 1, batch, gaps);
        else if (rank == ranks - 2)
            send_batch(rank + 1, batch);
    }
    if (is("finalizing")) {
        int key;

        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet_at_finalize, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    }
    MPI_Type_free(&gaps);
    return MPI_Finalize();
}
