/* SPDX-License-Identifier: BSD-3-Clause */
/* An idle thread yields, but not at every poll, and holds none of MPI's locks meanwhile. */
#include "../mpi/job.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#define POLLS 50000

/* Open MPI yields by its own rule where ranks outnumber cores. */
#ifdef MPICH
#define IS_MPICH true
#else
#define IS_MPICH false
#endif

static _Thread_local bool awaits_yield;
static _Thread_local long yields;

static void *poll_idly(void *argument)
{
    for (int i = 0; i < POLLS; i++)
        MPI_Iprobe(job.partner, 1, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
    return argument;
}

static void poll_in_another_thread(void)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, poll_idly, NULL) == 0, "no thread");
    pthread_join(thread, NULL);
}

/* If this thread held a lock of MPI's, the other would wait until the job's time is up. */
int sched_yield(void)
{
    yields++;
    if (awaits_yield) {
        awaits_yield = false;
        poll_in_another_thread();
    }
    return 0;
}

/* No yield here lets anything else run, so they soon become rare. */
static void check_that_a_wait_seldom_yields(void)
{
    const long before = yields;

    if (job.receiver) {
        MPI_Recv(NULL, 0, MPI_BYTE, job.partner, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        REQUIRE(yields - before < POLLS / 10, "one wait yielded %ld times", yields - before);
    } else {
        poll_idly(NULL);
        MPI_Send(NULL, 0, MPI_BYTE, job.partner, 2, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    int level;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    job_init();
    job.running_case = "idle threads";
    MPI_Barrier(MPI_COMM_WORLD);
    poll_idly(NULL);
    poll_in_another_thread();
    awaits_yield = true;
    /* Yields may have paused for the other thread's sake. */
    for (const double start = MPI_Wtime(); awaits_yield && MPI_Wtime() < start + 5;)
        poll_idly(NULL);
    REQUIRE(!awaits_yield, "an idle thread never yielded");
    MPI_Barrier(MPI_COMM_WORLD);
    if (IS_MPICH)
        check_that_a_wait_seldom_yields();
    puts("passed: an idle thread yielded outside MPI's locks");
    job_cleanup();
    MPI_Finalize();
}
