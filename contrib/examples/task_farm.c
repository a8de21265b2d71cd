/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A task farm that counts primes. Nothing here names Tagwire:
 *
 *     mpicc -O2 -o task_farm task_farm.c
 *     tagwire bench --app -- mpirun -n 2 ./task_farm [TASKS]
 *
 * Rank 0 posts a receive for the result of every task, with the task's number as its tag, so that
 * each result lands in its place. It cannot know which worker will take a task, so all of them are
 * from MPI_ANY_SOURCE. An MPI that keeps such receives in a list searches it for every message.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_TASKS = 32767, /* the largest tag that every MPI has */
    NUMBERS_PER_TASK = 64,
    TASKS_PER_ORDER = 16,
    TAG_ORDER = 0, /* the results have the tags above it */
};

static int counts[MAX_TASKS];
static MPI_Request requests[MAX_TASKS];
static bool is_composite[MAX_TASKS * NUMBERS_PER_TASK];

static int count_by_division(int task)
{
    int count = 0;

    for (int number = task * NUMBERS_PER_TASK; number < (task + 1) * NUMBERS_PER_TASK; number++) {
        bool is_prime = number == 2 || (number > 2 && number % 2);

        for (int divisor = 3; is_prime && divisor * divisor <= number; divisor += 2)
            is_prime = number % divisor;
        count += is_prime;
    }
    return count;
}

/* An order names the highest of its tasks. A negative one means that all are taken. */
static void work(void)
{
    for (int order = 0; order >= 0;) {
        MPI_Sendrecv(NULL, 0, MPI_INT, 0, TAG_ORDER, &order, 1, MPI_INT, 0, TAG_ORDER,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int task = order; task >= 0 && task > order - TASKS_PER_ORDER; task--) {
            const int count = count_by_division(task);

            MPI_Send(&count, 1, MPI_INT, 0, task + 1, MPI_COMM_WORLD);
        }
    }
}

/* Large numbers take longest, so they go out first, and no worker is left with them at the end. */
static void farm(int tasks, int workers)
{
    for (int task = 0; task < tasks; task++)
        MPI_Irecv(&counts[task], 1, MPI_INT, MPI_ANY_SOURCE, task + 1, MPI_COMM_WORLD,
                  &requests[task]);
    for (int order = tasks - 1; workers > 0; order -= TASKS_PER_ORDER) {
        MPI_Status asker;

        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, TAG_ORDER, MPI_COMM_WORLD, &asker);
        MPI_Send(&order, 1, MPI_INT, asker.MPI_SOURCE, TAG_ORDER, MPI_COMM_WORLD);
        workers -= order < 0;
    }
    for (int task = 0; task < tasks; task++)
        MPI_Wait(&requests[task], MPI_STATUS_IGNORE);
}

/* Checks the result of every task against a sieve, and returns their sum. */
static int check(int tasks)
{
    const int end = tasks * NUMBERS_PER_TASK;
    int total = 0;

    for (int number = 2; number < end; number++) {
        if (is_composite[number])
            continue;
        counts[number / NUMBERS_PER_TASK]--;
        total++;
        for (int multiple = 2 * number; multiple < end; multiple += number)
            is_composite[multiple] = true;
    }
    for (int task = 0; task < tasks; task++) {
        if (counts[task] != 0) {
            fprintf(stderr, "task_farm: task %d has a wrong result\n", task);
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
    return total;
}

int main(int argc, char **argv)
{
    char *rest = "";
    const long tasks = argc > 1 ? strtol(argv[1], &rest, 10) : MAX_TASKS;
    int rank, ranks;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const bool is_usable = ranks > 1 && !*rest && tasks > 0 && tasks <= MAX_TASKS;

    if (!is_usable) {
        if (rank == 0)
            fprintf(stderr, "task_farm: needs 2 ranks or more, and 1 to %d tasks\n", MAX_TASKS);
    } else if (rank > 0) {
        work();
    } else {
        farm((int)tasks, ranks - 1);
        printf("task_farm: %d primes below %ld\n", check((int)tasks), tasks * NUMBERS_PER_TASK);
    }
    MPI_Finalize();
    return is_usable ? EXIT_SUCCESS : EXIT_FAILURE;
}
