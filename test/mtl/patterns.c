/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The unexpected queue against a plain list. Senders take turns, so the order of arrival is known,
 * and the queue grows and shrinks while all four patterns search it.
 */
#include "cases.h"

#define ROUNDS 60
#define BATCH  200
#define TAGS   64

struct arrival {
    int source;
    int tag;
    int number;
};

static struct arrival waiting[ROUNDS * BATCH];
static size_t waiting_count;

static size_t model_find(int source, int tag)
{
    size_t i = 0;

    while (i < waiting_count && !((source == MPI_ANY_SOURCE || waiting[i].source == source) &&
                                  (tag == MPI_ANY_TAG || waiting[i].tag == tag)))
        i++;
    return i;
}

static void search_once(uint64_t *random)
{
    const size_t pattern = random_below(random, 4);
    const int source = pattern & 1 ? MPI_ANY_SOURCE : 1 + (int)random_below(random, job.size - 1);
    const int tag = pattern & 2 ? MPI_ANY_TAG : (int)random_below(random, TAGS);
    const size_t due = model_find(source, tag);
    MPI_Message message;
    MPI_Status status;
    int found, number;

    MPI_Iprobe(source, tag, MPI_COMM_WORLD, &found, &status);
    REQUIRE(found == (due < waiting_count), "a probe of %d, %d said %d", source, tag, found);
    if (!found)
        return;
    if (random_below(random, 2)) {
        MPI_Recv(&number, 1, MPI_INT, source, tag, MPI_COMM_WORLD, &status);
    } else {
        MPI_Mprobe(source, tag, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&number, 1, MPI_INT, &message, &status);
    }
    REQUIRE(number == waiting[due].number && status.MPI_SOURCE == waiting[due].source &&
                status.MPI_TAG == waiting[due].tag,
            "a receive of %d, %d got message %d, not %d", source, tag, number, waiting[due].number);
    for (size_t i = due + 1; i < waiting_count; i++)
        waiting[i - 1] = waiting[i];
    waiting_count--;
}

static void batch_pass(int round, int sender, uint64_t *shared)
{
    if (job.rank == 0)
        job_signal(sender);
    if (job.rank == sender)
        job_await_signal(0);
    for (int i = 0; i < BATCH; i++) {
        const struct arrival arrival = {sender, (int)random_below(shared, TAGS), round * BATCH + i};

        if (job.rank == 0)
            waiting[waiting_count++] = arrival;
        if (job.rank == sender)
            MPI_Send(&arrival.number, 1, MPI_INT, 0, arrival.tag, MPI_COMM_WORLD);
    }
    if (job.rank == sender)
        job_signal(0);
    if (job.rank == 0)
        job_await_signal(sender);
}

void case_patterns(void)
{
    uint64_t shared = job.seed, own = ~job.seed;

    for (int round = 0; round < ROUNDS; round++) {
        batch_pass(round, 1 + round % (job.size - 1), &shared);
        /* Most rounds leave more behind than they found; every twentieth drains the queue. */
        for (size_t n = random_below(&own, BATCH); job.rank == 0 && n > 0; n--)
            search_once(&own);
        for (int n = 0; job.rank == 0 && round % 20 == 19 && waiting_count; n++) {
            REQUIRE(n < 100 * ROUNDS * BATCH, "the queue does not drain");
            search_once(&own);
        }
    }
}
