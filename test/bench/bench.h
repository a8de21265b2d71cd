/* SPDX-License-Identifier: BSD-3-Clause */
/* Workloads between two MPI ranks, and the checked messages that they send. */
#pragma once

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

struct workload;

/* One rank's buffers for a workload: `window` messages each way. */
struct run {
    const struct workload *workload;
    int rank;
    int peer;
    uint8_t *out;
    uint8_t *in;
    MPI_Request *requests;
};

struct workload {
    const char *name;
    /* Takes one sample. Rank 0 returns seconds per message; rank 1 must have filled `in`. */
    double (*sample)(const struct run *run);
    int length;
    int window;
    int iterations;
};

double latency_sample(const struct run *run);
double stream_sample(const struct run *run);
double sender_wait_sample(const struct run *run);

/* The median of several samples after a warm-up, with the payloads checked after each. */
double workload_measure(const struct workload *workload);
