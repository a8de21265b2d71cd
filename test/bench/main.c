/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the workloads whose names hold the argument, and prints "result NAME NANOSECONDS". */
#include "bench.h"

#include <stdio.h>
#include <string.h>

#define KIB 1024
#define MIB (KIB * KIB)

static const struct workload workloads[] = {
    {"latency-8B", latency_sample, .length = 8, .window = 1, .iterations = 5000},
    {"stream-8B", stream_sample, .length = 8, .window = 64, .iterations = 200},
    {"latency-4KiB", latency_sample, .length = 4 * KIB, .window = 1, .iterations = 1000},
    {"latency-64KiB", latency_sample, .length = 64 * KIB, .window = 1, .iterations = 200},
    {"latency-1MiB", latency_sample, .length = MIB, .window = 1, .iterations = 20},
    {"stream-1MiB", stream_sample, .length = MIB, .window = 8, .iterations = 4},
    {"sender-wait-1MiB", sender_wait_sample, .length = MIB, .window = 1, .iterations = 1},
};

int main(int argc, char **argv)
{
    int rank;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != 2) {
        fprintf(stderr, "bench: needs 2 ranks, not %d\n", size);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    for (size_t i = 0; i < sizeof(workloads) / sizeof(workloads[0]); i++) {
        if (argc > 1 && !strstr(workloads[i].name, argv[1]))
            continue;
        double seconds = workload_measure(&workloads[i]);

        if (rank == 0)
            printf("result %s %.1f\n", workloads[i].name, seconds * 1e9);
    }
    MPI_Finalize();
    return 0;
}
