/* SPDX-License-Identifier: BSD-3-Clause */
/* One step of a random program: its communicator, its random numbers and its digest. */
#pragma once

#include "../mpi/job.h"

/* Up to here the sums and products of small values are exact in every type, in any order. */
enum {
    MAX_RANKS = 6,
    CHILDREN = 2,
    MAX_PEERS = MAX_RANKS + CHILDREN
};

#define RANDOM_ITEM(state, table) ((table)[random_below(state, COUNT_OF(table))])

struct step {
    uint64_t plan;   /* random state that all ranks of the communicator advance alike */
    uint64_t own;    /* random state of this rank alone */
    uint64_t digest; /* of all that this rank has seen */
    unsigned round;  /* the number of earlier steps of this kind */
    MPI_Comm comm;
    bool inter;
    bool named_sources; /* no receive uses MPI_ANY_SOURCE */
    int side;           /* which group of an intercommunicator this rank is in; otherwise 0 */
    int sizes[2];       /* of each side */
    int rank;
    int peers; /* the ranks that can be addressed */
};

/* The features that the command line leaves out, as a list that ends in NULL. */
extern char **omissions;

bool is_omitted(const char *feature);

/* `identity` tells the processes of a job apart. */
struct step step_create(uint64_t seed, unsigned number, int identity);
void step_enter(struct step *step, MPI_Comm comm, int side);
void step_digest(struct step *step, const void *data, size_t length);
void step_digest_int(struct step *step, int value);

/* Enters a new communicator and returns its kind. If `whole`, all ranks are in one group. */
const char *communicator_enter(struct step *step, bool whole);

void messages_run(struct step *step);
void collectives_run(struct step *step);
void windows_run(struct step *step);
void spawn_run(struct step *step);
void spawn_run_child(MPI_Comm parent);
