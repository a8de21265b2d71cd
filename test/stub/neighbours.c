/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * For four ranks on two hosts, where ranks 0 and 2 share one.
 *
 * neighbours order: rank 0's receives, with every kind of wildcard, keep MPI's order between its
 *     neighbour and the other host.
 * neighbours local: only the ranks of one host talk.
 */
#include "test/mpi/buffer.h"

#include <stdio.h>
#include <string.h>

enum {
    SENDERS = 3,
    TAGS = 2,
    RECEIVES = 12,
    ROUNDS = 8,
    LOCAL_MESSAGES = 600,
    CAPACITY = 300 * KIB,
};

struct receive {
    int source;
    int tag;
    struct buffer buffer;
    bool is_matched;
    uint64_t id; /* of the message that it must get */
};

/* Short, eager into a buffer that UCP offloads, and by rendezvous. */
static size_t length_of(uint64_t id)
{
    static const size_t lengths[] = {8, 2 * KIB, 4 * KIB, CAPACITY, 100};

    return lengths[id % COUNT_OF(lengths)];
}

static int any_sender(uint64_t *random)
{
    return 1 + (int)random_below(random, SENDERS);
}

/* All ranks make the same list. The first receives name their source, and so can be offloaded. */
static void post(struct receive *receives, MPI_Request *requests, uint64_t *random)
{
    const size_t named = random_below(random, RECEIVES / 2);

    for (size_t i = 0; i < RECEIVES; i++) {
        struct receive *receive = &receives[i];

        *receive = (struct receive){.source = any_sender(random)};
        receive->tag = random_below(random, 3) ? (int)random_below(random, TAGS) : MPI_ANY_TAG;
        if (i >= named && random_below(random, 2))
            receive->source = MPI_ANY_SOURCE;
        if (job.rank == 0) {
            receive->buffer = buffer_create(CAPACITY, 0);
            buffer_irecv(&receive->buffer, receive->source, receive->tag, &requests[i]);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static struct receive *oldest_for(struct receive *receive, int source, int tag)
{
    while (receive->is_matched ||
           (receive->source != MPI_ANY_SOURCE && receive->source != source) ||
           (receive->tag != MPI_ANY_TAG && receive->tag != tag))
        receive++;
    return receive;
}

static void send_synchronous(uint64_t id, int tag)
{
    struct buffer buffer = buffer_create_filled(length_of(id), 0, id);
    MPI_Request request;

    buffer_isend(&buffer, 0, tag, true, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    buffer_destroy(&buffer);
}

/* One message is on its way at a time, so MPI prescribes the receive that each takes. */
static void take_turns(uint64_t *random)
{
    struct receive receives[RECEIVES];
    MPI_Request requests[RECEIVES];
    MPI_Status status;

    post(receives, requests, random);
    for (size_t sent = 0; sent < RECEIVES;) {
        const struct receive *aim = &receives[random_below(random, RECEIVES)];
        const int source = aim->source == MPI_ANY_SOURCE ? any_sender(random) : aim->source;
        const int tag = aim->tag == MPI_ANY_TAG ? (int)random_below(random, TAGS) : aim->tag;

        if (aim->is_matched)
            continue;

        struct receive *taken = oldest_for(receives, source, tag);

        taken->is_matched = true;
        taken->id = random_below(random, 1 << 30);
        if (job.rank == source)
            send_synchronous(taken->id, tag);
        MPI_Barrier(MPI_COMM_WORLD);
        sent++;
    }
    for (size_t i = 0; job.rank == 0 && i < RECEIVES; i++) {
        MPI_Wait(&requests[i], &status);
        buffer_check_received(&receives[i].buffer, &status, length_of(receives[i].id),
                              receives[i].id);
        buffer_destroy(&receives[i].buffer);
    }
}

static uint64_t id_of(int source, int tag, int number)
{
    return ((uint64_t)source * TAGS + tag) * RECEIVES + number;
}

static void check_next(struct buffer *buffer, MPI_Request *request, int numbers[][TAGS])
{
    MPI_Status status;

    MPI_Wait(request, &status);

    const uint64_t id =
        id_of(status.MPI_SOURCE, status.MPI_TAG, numbers[status.MPI_SOURCE][status.MPI_TAG]++);

    buffer_check_received(buffer, &status, length_of(id), id);
    buffer_destroy(buffer);
}

/*
 * All send at once, and enough for every receive. The messages of one source and tag must fill the
 * receives in the order of posting, and none may be lost to a receive that two have matched.
 */
static void race(uint64_t *random)
{
    struct receive receives[RECEIVES];
    struct buffer buffers[RECEIVES * TAGS];
    MPI_Request requests[RECEIVES * TAGS];
    int numbers[1 + SENDERS][TAGS] = {0};

    post(receives, requests, random);
    for (int i = 0; job.rank > 0 && i < RECEIVES * TAGS; i++) {
        const uint64_t id = id_of(job.rank, i % TAGS, i / TAGS);

        buffers[i] = buffer_create_filled(length_of(id), 0, id);
        buffer_isend(&buffers[i], 0, i % TAGS, false, &requests[i]);
    }
    for (int i = 0; job.rank > 0 && i < RECEIVES * TAGS; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        buffer_destroy(&buffers[i]);
    }
    for (int i = 0; job.rank == 0 && i < RECEIVES; i++)
        check_next(&receives[i].buffer, &requests[i], numbers);
    for (int i = RECEIVES; job.rank == 0 && i < SENDERS * TAGS * RECEIVES; i++) {
        buffers[0] = buffer_create(CAPACITY, 0);
        buffer_irecv(&buffers[0], MPI_ANY_SOURCE, MPI_ANY_TAG, &requests[0]);
        check_next(&buffers[0], &requests[0], numbers);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Half of the receives are from any source, and a quarter of the messages go to the sender. */
static void talk_within_hosts(void)
{
    for (uint64_t id = 0; id < LOCAL_MESSAGES; id++) {
        const int peer = id % 4 == 0 ? job.rank : job.rank ^ 2;
        struct buffer in = buffer_create(CAPACITY, 0);
        struct buffer out = buffer_create_filled(length_of(id), 0, id);
        MPI_Request requests[2];
        MPI_Status statuses[2];

        buffer_irecv(&in, id % 2 ? MPI_ANY_SOURCE : peer, (int)id, &requests[0]);
        buffer_isend(&out, peer, (int)id, false, &requests[1]);
        MPI_Waitall(2, requests, statuses);
        buffer_check_received(&in, &statuses[0], length_of(id), id);
        buffer_destroy(&in);
        buffer_destroy(&out);
    }
}

int main(int argc, char **argv)
{
    uint64_t random = 0x9e3779b97f4a7c15;

    MPI_Init(&argc, &argv);
    job_init();
    job.running_case = argv[1];
    REQUIRE(argc == 2 && job.size == 1 + SENDERS, "usage: mpirun -n 4 neighbours order|local");
    if (!strcmp(argv[1], "local"))
        talk_within_hosts();
    for (int i = 0; !strcmp(argv[1], "order") && i < ROUNDS; i++) {
        race(&random);
        take_turns(&random);
    }
    if (job.rank == 0)
        printf("passed: %s\n", argv[1]);
    job_cleanup();
    MPI_Finalize();
    return 0;
}
