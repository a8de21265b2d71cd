/* SPDX-License-Identifier: BSD-3-Clause */
/* What every case knows of the job: ranks, options, failure, and signals between paired ranks. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB         ((size_t)1024)
#define MIB         (KIB * KIB)
#define COUNT_OF(a) (sizeof(a) / sizeof((a)[0]))

#define REQUIRE(condition, ...) ((condition) ? (void)0 : job_fail(__FILE__, __LINE__, __VA_ARGS__))

struct job {
    int rank;
    int size;
    int partner;   /* ranks 2n and 2n + 1 form a pair */
    bool receiver; /* the even rank of a pair receives, the odd one sends */
    const char *running_case;
    uint64_t seed;
    size_t list_size; /* receives that the NIC's list holds */
    size_t threshold; /* the smallest receive buffer that is offloaded */
    bool any_source;  /* whether MPI_ANY_SOURCE receives are offloaded */
};

/* Events that this rank has caused at its own iface, for comparison with the counters. */
struct expected {
    size_t listed;     /* matches of offloaded receives that fit in the NIC's list */
    size_t overflowed; /* matches of offloaded receives that do not */
    size_t rendezvous; /* large messages that met an offloaded receive */
    size_t unexpected; /* messages that came before their receive */
};

extern struct job job;
extern struct expected expected;

void job_init(void);
void job_cleanup(void);
_Noreturn void job_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Zeroed memory, or the job fails. */
void *job_calloc(size_t count, size_t size);
MPI_Request *job_requests(size_t count);
void job_wait_all(MPI_Request *requests, size_t count);

/* A signal never meets a posted receive, so it counts as no match. */
void job_signal(int rank);
void job_await_signal(int rank);

/*
 * A barrier in which a receiver hears from its partner alone. A stray message from a faster pair
 * would put its list out of phase, and send what follows to software.
 */
void job_barrier(void);

/* A number below `limit`, from a sequence that depends only on the first value of `state`. */
size_t random_below(uint64_t *state, size_t limit);
/* Mostly small, sometimes past a segment, now and then large enough for any rendezvous. */
size_t random_length(uint64_t *state);
