/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Times checked all-to-alls, and reports what each rank's peers cost it. See test/soak/scale.
 * usage: alltoall [WARM-UPS]
 */
#include "../mpi/job.h"
#include "footprint.h"

#include <stdio.h>
#include <stdlib.h>

#define MOST_SAMPLES 41

static const size_t lengths[] = {8, KIB, 32 * KIB};
static uint64_t *outgoing, *incoming;

static uint64_t word_of(int from, int to, size_t index, unsigned round)
{
    return (uint64_t)round << 48 | (uint64_t)from << 36 | (uint64_t)to << 24 | index;
}

/* The slowest rank's time, in microseconds. */
static double exchange(size_t length)
{
    static unsigned round;
    const size_t words = length / sizeof(uint64_t);

    round++;
    for (size_t i = 0; i < words * job.size; i++)
        outgoing[i] = word_of(job.rank, (int)(i / words), i % words, round);
    MPI_Barrier(MPI_COMM_WORLD);
    double time = -MPI_Wtime();
    MPI_Alltoall(outgoing, (int)length, MPI_BYTE, incoming, (int)length, MPI_BYTE, MPI_COMM_WORLD);
    time += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    for (size_t i = 0; i < words * job.size; i++)
        REQUIRE(incoming[i] == word_of((int)(i / words), job.rank, i % words, round),
                "word %zu is wrong", i);
    return time * 1e6;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report_time(size_t length, int warm_ups)
{
    const int samples = length > KIB ? 9 : MOST_SAMPLES;
    const double first = exchange(length);
    double times[MOST_SAMPLES];

    for (int i = 0; i < warm_ups * samples / MOST_SAMPLES; i++)
        exchange(length);
    for (int i = 0; i < samples; i++)
        times[i] = exchange(length);
    qsort(times, samples, sizeof(times[0]), compare);
    if (job.rank == 0)
        printf("figure us/first-%zuB %.0f\nfigure us/%zuB %.0f\n", length, first, length,
               times[samples / 2]);
}

static void report_mean(const char *name, long value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (job.rank == 0)
        printf("figure %s %.1f\n", name, (double)value / job.size);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    job_init();
    job.running_case = "alltoall";
    /* The same for any number of ranks, and all touched, so that footprints can be compared. */
    outgoing = job_calloc(2, 2 * MIB);
    incoming = outgoing + 2 * MIB / sizeof(*outgoing);
    for (size_t i = 0; i < 4 * MIB / sizeof(*outgoing); i++)
        outgoing[i] = i;
    REQUIRE(job.size <= 64, "at most 64 ranks");

    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        report_time(lengths[i], argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0);
    const struct footprint footprint = footprint_take();
    report_mean("private-KiB", footprint.private_kib);
    report_mean("page-tables-KiB", footprint.page_tables_kib);
    report_mean("NIC-KiB", footprint.nic_kib);
    report_mean("mappings", footprint.mappings);
    report_mean("descriptors", footprint.descriptors);
    free(outgoing);
    job_cleanup();
    return MPI_Finalize();
}
