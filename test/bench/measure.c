/* SPDX-License-Identifier: BSD-3-Clause */
/* Samples a workload. Payloads are written and checked outside the timed part. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

#define SAMPLES   7
#define PAGE_SIZE 4096

static _Noreturn void measure_fail(const struct workload *workload, const char *cause)
{
    fprintf(stderr, "bench: %s: %s\n", workload->name, cause);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

static size_t workload_words(const struct workload *workload)
{
    return (size_t)workload->length * (size_t)workload->window / sizeof(uint64_t);
}

static void *pages_allocate(const struct workload *workload, size_t size)
{
    void *pages = aligned_alloc(PAGE_SIZE, (size / PAGE_SIZE + 1) * PAGE_SIZE);

    if (!pages)
        measure_fail(workload, "out of memory");
    return pages;
}

static uint64_t payload_word(int sample, size_t index)
{
    return (((uint64_t)sample + 1) << 40 | index) * 0x9e3779b97f4a7c15ULL;
}

static double sample_take(const struct run *run, int sample)
{
    size_t words = workload_words(run->workload);
    uint64_t *out = (uint64_t *)run->out;
    const uint64_t *in = (const uint64_t *)run->in;
    int receives = run->rank == 1 || run->workload->sample == latency_sample;
    int sends = run->rank == 0 || run->workload->sample == latency_sample;

    for (size_t i = 0; sends && i < words; i++)
        out[i] = payload_word(sample, i);
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = run->workload->sample(run);

    for (size_t i = 0; receives && i < words; i++) {
        if (in[i] != payload_word(sample, i))
            measure_fail(run->workload, "a message arrived damaged");
    }
    return seconds;
}

static int seconds_compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double workload_measure(const struct workload *workload)
{
    size_t size = workload_words(workload) * sizeof(uint64_t);
    struct run run = {
        .workload = workload,
        .out = pages_allocate(workload, size),
        .in = pages_allocate(workload, size),
        .requests = pages_allocate(workload, (size_t)workload->window * sizeof(MPI_Request)),
    };
    double seconds[SAMPLES];

    MPI_Comm_rank(MPI_COMM_WORLD, &run.rank);
    run.peer = 1 - run.rank;
    sample_take(&run, SAMPLES);
    for (int i = 0; i < SAMPLES; i++)
        seconds[i] = sample_take(&run, i);
    free(run.requests);
    free(run.in);
    free(run.out);
    qsort(seconds, SAMPLES, sizeof(seconds[0]), seconds_compare);
    return seconds[SAMPLES / 2];
}
