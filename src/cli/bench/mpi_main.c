/* SPDX-License-Identifier: BSD-3-Clause */
/* The MPI program of `tagwire bench`. Payloads are written and checked outside the timed part. */
#include "cli/bench/mpi_run.h"
#include "cli/bench/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_SIZE     4096
#define POINT_SECONDS 0.2 /* no further sample of a point starts after this */

static _Noreturn void fail(const char *point, const char *cause)
{
    fprintf(stderr, "tagwire: %s: %s\n", point, cause);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

static void *pages_allocate(size_t size)
{
    void *pages = aligned_alloc(PAGE_SIZE, (size / PAGE_SIZE + 1) * PAGE_SIZE);

    if (!pages)
        fail("bench", "out of memory");
    return pages;
}

static void run_allocate(struct tw_run *run)
{
    const size_t slots = (size_t)run->window * (run->rank == 0 ? run->senders : 1);
    unsigned short random[3] = {1, 2, 3}; /* every transport gets the same order */

    run->out = pages_allocate((size_t)run->window * run->length);
    run->in = pages_allocate(slots * run->length);
    run->requests = pages_allocate(slots * sizeof(MPI_Request));
    run->shuffled = pages_allocate(run->window * sizeof(int));
    for (int i = 0; i < run->window; i++) {
        const long other = nrand48(random) % (i + 1);

        run->shuffled[i] = i;
        run->shuffled[i] = run->shuffled[other];
        run->shuffled[other] = i;
    }
}

static void run_free(struct tw_run *run)
{
    free(run->shuffled);
    free(run->requests);
    free(run->in);
    free(run->out);
}

/* No two words are alike, between senders, samples or slots. */
static uint64_t payload_word(int sender, int sample, size_t offset)
{
    const uint64_t word =
        ((uint64_t)sender << 44 | (uint64_t)(sample + 1) << 40 | offset) * 0x9e3779b97f4a7c15;

    return word ^ word >> 32 ^ word >> 48;
}

static void payload_write(uint8_t *bytes, size_t size, int sender, int sample)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        const uint64_t word = payload_word(sender, sample, at);

        memcpy(bytes + at, &word, sizeof(word)); /* pages_allocate leaves room past the end */
    }
}

static bool payload_is_intact(const uint8_t *bytes, size_t size, int sender, int sample)
{
    size_t at = 0;

    for (; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        const uint64_t word = payload_word(sender, sample, at);

        if (memcmp(bytes + at, &word, sizeof(word)) != 0)
            return false;
    }
    return memcmp(bytes + at, &(uint64_t){payload_word(sender, sample, at)}, size - at) == 0;
}

static double sample_take(const struct tw_mpi_workload *workload, const struct tw_run *run,
                          int sample)
{
    const size_t size = (size_t)run->window * run->length;
    bool intact = true;

    if (run->rank > 0 || workload->both_ways)
        payload_write(run->out, size, run->rank, sample);
    MPI_Barrier(MPI_COMM_WORLD);

    const double seconds = workload->sample(run);

    for (int i = 0; run->rank == 0 && i < run->senders; i++)
        intact &= payload_is_intact(run->in + i * size, size, i + 1, sample);
    if (run->rank > 0 && workload->both_ways)
        intact &= payload_is_intact(run->in, size, 0, sample);
    if (!intact)
        fail(workload->name, "a message arrived damaged, or in the wrong receive");
    return seconds;
}

/* By rank 0's clock, so that all ranks decide alike. */
static double seconds_since(double start)
{
    double seconds = MPI_Wtime() - start;

    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return seconds;
}

static void run_measure(const struct tw_mpi_workload *workload, const struct tw_run *run, bool once)
{
    double start = MPI_Wtime();
    double samples[TW_BENCH_SAMPLES] = {sample_take(workload, run, TW_BENCH_SAMPLES)};
    double duration = seconds_since(start);
    int count = 0;

    if (!once && duration < TW_BENCH_SLOW_SECONDS) {
        start = MPI_Wtime();
        do {
            samples[count] = sample_take(workload, run, count);
            duration = seconds_since(start);
        } while (++count < TW_BENCH_SAMPLES && duration < POINT_SECONDS);
        duration /= count;
    }
    if (run->rank == 0)
        printf(TW_BENCH_RESULT, tw_bench_quantile(samples, count ?: 1, 0.5) * 1e9, duration);
}

static void point_measure(const char *point, bool once)
{
    const struct tw_mpi_workload *workload = tw_mpi_workloads;
    struct tw_run run = {0};
    char name[64];
    int value;

    if (sscanf(point, TW_BENCH_POINT, name, &value) != 2)
        fail(point, "this program is for `tagwire bench` to launch");
    while (workload->name && strcmp(workload->name, name) != 0)
        workload++;
    if (!workload->name)
        fail(point, "no such workload");

    MPI_Comm_rank(MPI_COMM_WORLD, &run.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &run.senders);
    run.senders--;
    run.any_source = workload->any_source;
    workload->shape(&run, value);
    run_allocate(&run);
    run_measure(workload, &run, once);
    run_free(&run);
}

int main(int argc, char **argv)
{
    const bool once = argc > 1 && strcmp(argv[1], TW_BENCH_ONCE) == 0;

    MPI_Init(&argc, &argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1 + once; i < argc; i++)
        point_measure(argv[i], once);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
