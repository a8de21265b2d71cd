/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Passes checked messages of mixed sizes round a ring of ranks. usage: soak MESSAGES [SEED]
 *
 * Sender and receiver draw each message's length, tag and bytes from the same sequence, so one
 * that is lost, repeated or out of order fails the comparison.
 */
#include "../mpi/job.h"
#include "footprint.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WINDOW      256
#define TAGS        4
#define LONGEST     (512 * KIB)
#define SPARE       (2 * KIB) /* makes a receive long enough for UCP to offload */
#define ARENA       (8 * MIB)
#define MOST_GROWTH 4096 /* KiB, after the first quarter of the run */

struct message {
    const uint8_t *bytes;
    size_t length;
    int tag;
};

static uint8_t noise[2 * LONGEST];
static uint8_t arena[ARENA];
static uint64_t outgoing, incoming, choices;
static uint64_t bytes_checked;

static struct message message_draw(uint64_t *sequence)
{
    const size_t kind = random_below(sequence, 2000);
    const size_t limit = kind == 0 ? LONGEST : kind < 20 ? 16 * KIB : kind < 200 ? 2 * KIB : 64;
    struct message message = {.length = random_below(sequence, limit + 1)};

    message.bytes = noise + random_below(sequence, LONGEST);
    message.tag = (int)random_below(sequence, TAGS);
    return message;
}

static int neighbour(int step)
{
    return (job.rank + job.size + step) % job.size;
}

static void window_send(MPI_Request *requests)
{
    for (int i = 0; i < WINDOW; i++) {
        const struct message message = message_draw(&outgoing);

        MPI_Isend(message.bytes, (int)message.length, MPI_BYTE, neighbour(1), message.tag,
                  MPI_COMM_WORLD, &requests[i]);
    }
}

static void window_post(struct message *messages, uint8_t **buffers, MPI_Request *requests)
{
    uint8_t *next = arena;

    for (int i = 0; i < WINDOW; i++) {
        messages[i] = message_draw(&incoming);
        const size_t room = messages[i].length + (random_below(&choices, 2) ? SPARE : 0);
        const int tag = random_below(&choices, 8) ? messages[i].tag : MPI_ANY_TAG;

        REQUIRE(room <= (size_t)(arena + ARENA - next), "a window outgrew the arena");
        buffers[i] = next;
        next += room;
        MPI_Irecv(buffers[i], (int)room, MPI_BYTE, neighbour(-1), tag, MPI_COMM_WORLD,
                  &requests[i]);
    }
}

static void window_run(uint64_t number)
{
    struct message messages[WINDOW];
    uint8_t *buffers[WINDOW];
    MPI_Request receives[WINDOW], sends[WINDOW];
    MPI_Status statuses[WINDOW];

    /* Receives come before the messages, race them, or come after some of them. */
    if (number % 3 != 2)
        window_post(messages, buffers, receives);
    if (number % 3 == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    window_send(sends);
    if (number % 3 == 2) {
        MPI_Probe(neighbour(-1), MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        window_post(messages, buffers, receives);
    }
    MPI_Waitall(WINDOW, receives, statuses);
    job_wait_all(sends, WINDOW);

    for (int i = 0; i < WINDOW; i++) {
        int length;

        MPI_Get_count(&statuses[i], MPI_BYTE, &length);
        REQUIRE((size_t)length == messages[i].length && statuses[i].MPI_TAG == messages[i].tag &&
                    memcmp(buffers[i], messages[i].bytes, length) == 0,
                "message %" PRIu64 " is not the one that was sent", number * WINDOW + i);
        bytes_checked += length;
    }
}

static void sequences_start(uint64_t seed)
{
    choices = seed;
    for (size_t i = 0; i < sizeof(noise); i++)
        noise[i] = random_below(&choices, 256);
    memset(arena, 1, sizeof(arena));
    outgoing = seed << 32 | job.rank;
    incoming = seed << 32 | neighbour(-1);
}

int main(int argc, char **argv)
{
    long settled = footprint_private_kib(); /* while a descriptor is free */

    MPI_Init(&argc, &argv);
    job_init();
    job.running_case = "soak";
    const uint64_t wanted = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    const uint64_t per_window = (uint64_t)WINDOW * job.size;
    const uint64_t windows = (wanted + per_window - 1) / per_window;
    int is_left = 0;

    REQUIRE(wanted > 0, "usage: soak MESSAGES [SEED]");
    sequences_start(argc > 2 ? strtoull(argv[2], NULL, 10) : 1);
    for (uint64_t number = 0; number < windows; number++) {
        window_run(number);
        if (number == 0) {
            printf("running: pid=%d\n", getpid());
            fflush(stdout);
        }
        if (number == windows / 4)
            settled = footprint_private_kib();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &is_left, MPI_STATUS_IGNORE);
    REQUIRE(!is_left, "a message is left over");

    const long growth = footprint_private_kib() - settled;
    REQUIRE(settled > 0, "the kernel gives no account of private memory");
    REQUIRE(growth <= MOST_GROWTH, "memory grew by %ld KiB", growth);
    printf("passed: messages=%" PRIu64 " bytes=%" PRIu64 " growth_kib=%ld\n", windows * WINDOW,
           bytes_checked, growth);
    job_cleanup();
    return MPI_Finalize();
}
