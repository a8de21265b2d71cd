/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * MPI's order under random sizes, tags and wildcards. With one sender per receiver, a receive gets
 * the earliest message that it matches and that no earlier receive took, however posts and
 * arrivals interleave. So the outcome is known in advance even when the two race.
 */
#include "buffer.h"
#include "cases.h"

#define ROUNDS   36
#define MESSAGES 160
#define TAGS     4

enum timing {
    RECEIVES_FIRST,
    SENDS_FIRST,
    RACING,
    TIMINGS
};

struct message {
    size_t length;
    int tag;
    bool synchronous;
    bool taken;
};

struct round {
    int number;
    int target;
    int source;
    uint64_t random;
    struct message outgoing[MESSAGES];
    struct message incoming[MESSAGES];
    size_t sent;
    size_t posted;
    struct buffer send_buffers[MESSAGES];
    struct buffer receive_buffers[MESSAGES];
    MPI_Request sends[MESSAGES];
    MPI_Request receives[MESSAGES];
    size_t due[MESSAGES]; /* the message that each receive must get */
};

static uint64_t message_id(const struct round *round, int sender, size_t index)
{
    return (uint64_t)round->number << 32 | (uint64_t)sender << 16 | index;
}

static void messages_draw(const struct round *round, int sender, struct message *messages)
{
    uint64_t random = job.seed << 40 ^ message_id(round, sender, 0);

    for (size_t i = 0; i < MESSAGES; i++) {
        messages[i].length = random_length(&random);
        messages[i].tag = (int)random_below(&random, TAGS);
        messages[i].synchronous = random_below(&random, 8) == 0;
    }
}

static size_t message_find(const struct round *round, size_t from, int tag)
{
    size_t i = from;

    while (round->incoming[i].taken || (tag != MPI_ANY_TAG && round->incoming[i].tag != tag))
        i = (i + 1) % MESSAGES;
    return i;
}

static void round_send(struct round *round)
{
    size_t i = round->sent++;
    const struct message *message = &round->outgoing[i];

    round->send_buffers[i] =
        buffer_create_filled(message->length, 0, message_id(round, job.rank, i));
    buffer_isend(&round->send_buffers[i], round->target, message->tag, message->synchronous,
                 &round->sends[i]);
}

static void round_post(struct round *round)
{
    /* One small or any-source receive stops UCP offloading, so some rounds have neither. */
    bool with_small = round->number / TIMINGS & 1;
    bool with_any_source = round->number / TIMINGS & 2;
    bool any_source = with_any_source && random_below(&round->random, 6) == 0;
    size_t spare = with_small ? random_below(&round->random, 3) * KIB / 2 : KIB;
    size_t pick = message_find(round, random_below(&round->random, MESSAGES), MPI_ANY_TAG);
    int tag = random_below(&round->random, 4) == 0 ? MPI_ANY_TAG : round->incoming[pick].tag;
    size_t due = message_find(round, 0, tag);
    size_t i = round->posted++;

    round->incoming[due].taken = true;
    round->due[i] = due;
    round->receive_buffers[i] = buffer_create(round->incoming[due].length + spare, 0);
    buffer_irecv(&round->receive_buffers[i], any_source ? MPI_ANY_SOURCE : round->source, tag,
                 &round->receives[i]);
}

static void round_race(struct round *round)
{
    while (round->sent < MESSAGES || round->posted < MESSAGES) {
        size_t choice = random_below(&round->random, 17);
        int found;

        if (choice < 8 && round->sent < MESSAGES)
            round_send(round);
        else if (choice < 16 && round->posted < MESSAGES)
            round_post(round);
        else if (choice == 16)
            MPI_Iprobe(round->source, TAGS, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
}

static void round_finish(struct round *round)
{
    for (size_t i = 0; i < MESSAGES; i++) {
        const struct message *message = &round->incoming[round->due[i]];
        MPI_Status status;

        MPI_Wait(&round->receives[i], &status);
        REQUIRE(status.MPI_SOURCE == round->source && status.MPI_TAG == message->tag,
                "round %d, receive %zu got rank %d and tag %d, not %d and %d", round->number, i,
                status.MPI_SOURCE, status.MPI_TAG, round->source, message->tag);
        buffer_check_received(&round->receive_buffers[i], &status, message->length,
                              message_id(round, round->source, round->due[i]));
        buffer_destroy(&round->receive_buffers[i]);
    }
    job_wait_all(round->sends, MESSAGES);
    for (size_t i = 0; i < MESSAGES; i++)
        buffer_destroy(&round->send_buffers[i]);
}

static void round_run(int number)
{
    int shift = 1 + number % (job.size - 1);
    enum timing timing = (enum timing)(number % TIMINGS);
    struct round round = {.number = number,
                          .target = (job.rank + shift) % job.size,
                          .source = (job.rank + job.size - shift) % job.size};

    round.random = ~job.seed << 40 ^ message_id(&round, job.rank, 0);
    messages_draw(&round, job.rank, round.outgoing);
    messages_draw(&round, round.source, round.incoming);
    while (timing == RECEIVES_FIRST && round.posted < MESSAGES)
        round_post(&round);
    while (timing == SENDS_FIRST && round.sent < MESSAGES)
        round_send(&round);
    MPI_Barrier(MPI_COMM_WORLD);
    round_race(&round);
    round_finish(&round);
    MPI_Barrier(MPI_COMM_WORLD);
}

void case_order(void)
{
    for (int number = 0; number < ROUNDS; number++)
        round_run(number);
}
