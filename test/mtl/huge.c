/* SPDX-License-Identifier: BSD-3-Clause */
/* A message past 4 GiB: posted, unexpected, and too long for its receive. */
#include "cases.h"

#include <stdlib.h>

#define WORDS          ((int)(4 * KIB * MIB / sizeof(uint64_t)) + 1001)
#define WORDS_PER_PAGE 512

/* The sender marks only a few pages, and the kernel shares the others' zeros. */
static uint64_t word_at(size_t index, int round)
{
    return index % (WORDS_PER_PAGE * 1021) == 0 || index == WORDS - 1 ? index * 8 + round + 1 : 0;
}

static void huge_send(uint64_t *words, int round)
{
    for (size_t i = 0; i < WORDS; i += WORDS_PER_PAGE * 1021)
        words[i] = word_at(i, round);
    words[WORDS - 1] = word_at(WORDS - 1, round);
    job_await_signal(job.partner);
    MPI_Send(words, WORDS, MPI_UINT64_T, job.partner, 0, MPI_COMM_WORLD);
}

static int huge_receive(uint64_t *words, int room, bool posted, MPI_Status *status)
{
    MPI_Request request;

    if (!posted) {
        job_signal(job.partner);
        MPI_Probe(job.partner, 0, MPI_COMM_WORLD, status);
    }
    MPI_Irecv(words, room, MPI_UINT64_T, job.partner, 0, MPI_COMM_WORLD, &request);
    if (posted)
        job_signal(job.partner);
    return MPI_Wait(&request, status);
}

static void huge_check(uint64_t *words, int round)
{
    MPI_Status status;
    int count;

    for (size_t i = 1; i < WORDS; i += WORDS_PER_PAGE)
        words[i] = UINT64_MAX;
    REQUIRE(huge_receive(words, WORDS, round == 0, &status) == MPI_SUCCESS, "the receive failed");
    MPI_Get_count(&status, MPI_UINT64_T, &count);
    REQUIRE(count == WORDS, "got %d words", count);
    for (size_t i = 0; i < WORDS; i++)
        REQUIRE(words[i] == word_at(i, round), "word %zu is wrong in round %d", i, round);
}

void case_huge(void)
{
    static const int short_rooms[] = {1, 1000};
    uint64_t *words = job_calloc(WORDS, sizeof(*words));
    MPI_Status status;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int round = 0; round < 2 + (int)COUNT_OF(short_rooms); round++) {
        if (!job.receiver)
            huge_send(words, round);
        else if (round < 2)
            huge_check(words, round);
        else
            REQUIRE(huge_receive(words, short_rooms[round - 2], true, &status) == MPI_ERR_TRUNCATE,
                    "a receive of %d words was not truncated", short_rooms[round - 2]);
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    free(words);
}
