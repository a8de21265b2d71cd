/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's one-sided calls, on each kind of window and under each kind of synchronisation. */
#include "../mpi/job.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    WORDS = 1 << 16,
    INCREMENTS = 10
};

static const int counts[] = {1, 7, 300, 5000, WORDS};
static int puts_made, gets_made, atomics_made;

struct window {
    MPI_Win handle;
    uint64_t *words;
};

/* It differs with each put, so what an earlier one left in the window cannot pass. */
static uint64_t word_of(int rank, int index)
{
    return ((uint64_t)rank << 48) + ((uint64_t)(puts_made + 1) << 24) + index;
}

static void words_check(const uint64_t *words, int rank, int count)
{
    for (int i = 0; i < count; i++)
        REQUIRE(words[i] == word_of(rank, i), "word %d of %d is wrong", i, count);
}

static void epoch_by_fence(MPI_Win window, bool opens)
{
    MPI_Win_fence(opens ? MPI_MODE_NOPRECEDE : MPI_MODE_NOSUCCEED, window);
}

static void epoch_by_lock(MPI_Win window, bool opens)
{
    if (opens) {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, job.partner, 0, window);
    } else {
        MPI_Win_unlock(job.partner, window);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void epoch_by_post(MPI_Win window, bool opens)
{
    MPI_Group all, partner;

    if (!opens) {
        MPI_Win_complete(window);
        MPI_Win_wait(window);
        return;
    }
    MPI_Win_get_group(window, &all);
    MPI_Group_incl(all, 1, &job.partner, &partner);
    MPI_Win_post(partner, 0, window);
    MPI_Win_start(partner, 0, window);
    MPI_Group_free(&partner);
    MPI_Group_free(&all);
}

static void put_and_get(const struct window *window, void (*epoch)(MPI_Win, bool opens))
{
    static uint64_t words[WORDS];

    for (size_t n = 0; n < COUNT_OF(counts); n++) {
        const int count = counts[n];

        for (int i = 0; i < count; i++)
            words[i] = word_of(job.rank, i);
        epoch(window->handle, true);
        MPI_Put(words, count, MPI_UINT64_T, job.partner, 0, count, MPI_UINT64_T, window->handle);
        epoch(window->handle, false);
        words_check(window->words, job.partner, count);

        for (int i = 0; i < count; i++)
            words[i] = 0;
        epoch(window->handle, true);
        MPI_Get(words, count, MPI_UINT64_T, job.partner, 0, count, MPI_UINT64_T, window->handle);
        epoch(window->handle, false);
        words_check(words, job.rank, count);
        puts_made++;
        gets_made++;
    }
}

/* All three calls add 1 to rank 0's word. Little-endian: one variable serves both types. */
static void increment_thrice(MPI_Win window, MPI_Datatype type)
{
    uint64_t one = 1, seen = 0, guess, next;

    MPI_Accumulate(&one, 1, type, 0, 0, 1, type, MPI_SUM, window);
    MPI_Fetch_and_op(&one, &seen, type, 0, 0, MPI_SUM, window);
    MPI_Win_flush(0, window);
    do {
        guess = seen;
        next = guess + 1;
        MPI_Compare_and_swap(&next, &guess, &seen, type, 0, 0, window);
        MPI_Win_flush(0, window);
    } while (seen != guess);
    atomics_made += 3;
}

static void count_together(const struct window *window, MPI_Datatype type)
{
    window->words[0] = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, window->handle);
    for (int i = 0; i < INCREMENTS; i++)
        increment_thrice(window->handle, type);
    MPI_Win_unlock_all(window->handle);
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(job.rank != 0 || window->words[0] == (uint64_t)3 * INCREMENTS * job.size,
            "the ranks counted to %llu", (unsigned long long)window->words[0]);
}

static void window_try(const char *name, struct window *window)
{
    job.running_case = name;
    put_and_get(window, epoch_by_fence);
    put_and_get(window, epoch_by_lock);
    put_and_get(window, epoch_by_post);
    count_together(window, MPI_UINT32_T);
    count_together(window, MPI_UINT64_T);
    MPI_Win_free(&window->handle);
}

/* No transport takes part, but the choice of components must leave it possible. */
static void shared_window_try(void)
{
    int *own, *partners, unit;
    MPI_Aint size;
    MPI_Win window;

    job.running_case = "shared";
    MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
    MPI_Win_shared_query(window, job.partner, &size, &unit, &partners);
    *own = job.rank + 1;
    MPI_Win_fence(0, window);
    REQUIRE(*partners == job.partner + 1, "the partner's cell holds %d", *partners);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    const MPI_Aint size = WORDS * sizeof(uint64_t);
    struct window window = {.words = job_calloc(1, size)};

    MPI_Init(&argc, &argv);
    job_init();
    MPI_Win_create(window.words, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.handle);
    window_try("created", &window);
    free(window.words);
    MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.words, &window.handle);
    window_try("allocated", &window);
    shared_window_try();
    printf("passed: puts=%d gets=%d atomics=%d\n", puts_made, gets_made, atomics_made);
    job_cleanup();
    MPI_Finalize();
    return 0;
}
