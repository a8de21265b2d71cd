/* SPDX-License-Identifier: BSD-3-Clause */
/* The workloads between MPI ranks. Rank 0 receives, and keeps the time unless it says otherwise. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* One rank's part in a workload. Each sender fills `window` slots of `length` bytes. */
struct tw_run {
    int rank;
    int senders;
    int length;
    int window;
    int iterations;
    bool any_source;
    uint8_t *out;
    uint8_t *in; /* the slots of one sender after those of another */
    MPI_Request *requests;
    int *shuffled; /* the slots, in a random order */
};

struct tw_mpi_workload {
    const char *name;
    /* Sets the length, the window and the iterations from the size, depth or senders asked for. */
    void (*shape)(struct tw_run *run, int value);
    /* Takes one sample. Rank 0 returns the seconds per message. */
    double (*sample)(const struct tw_run *run);
    bool any_source;
    bool both_ways;
};

/* Ends with an entry that has no name. */
extern const struct tw_mpi_workload tw_mpi_workloads[];
