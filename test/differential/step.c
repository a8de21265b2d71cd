/* SPDX-License-Identifier: BSD-3-Clause */
/* One step of a random program: its communicator, its random numbers and its digest. */
#include "step.h"

#include <string.h>

char **omissions;

bool is_omitted(const char *feature)
{
    for (char **omission = omissions; *omission; omission++) {
        if (strcmp(*omission, feature) == 0)
            return true;
    }
    return false;
}

/* One to one in `value`, so a single wrong word always changes a digest. */
static uint64_t mix(uint64_t state, uint64_t value)
{
    state = (state ^ value) * 0x9e3779b97f4a7c15;
    return state ^ (state >> 29);
}

struct step step_create(uint64_t seed, unsigned number, int identity)
{
    const uint64_t plan = mix(mix(1, seed), number);

    return (struct step){.plan = plan, .own = mix(plan, identity + 1), .digest = 1};
}

void step_enter(struct step *step, MPI_Comm comm, int side)
{
    int inter;

    MPI_Comm_test_inter(comm, &inter);
    step->comm = comm;
    step->inter = inter;
    step->side = side;
    MPI_Comm_rank(comm, &step->rank);
    MPI_Comm_size(comm, &step->sizes[side]);
    step->peers = step->sizes[side];
    if (inter)
        MPI_Comm_remote_size(comm, &step->peers);
    step->sizes[!side] = step->peers;
    step_digest_int(step, step->rank);
    step_digest_int(step, step->peers);
}

void step_digest(struct step *step, const void *data, size_t length)
{
    for (size_t offset = 0; offset < length; offset += sizeof(uint64_t)) {
        const size_t left = length - offset;
        uint64_t word = 0;

        memcpy(&word, (const char *)data + offset, left < sizeof(word) ? left : sizeof(word));
        step->digest = mix(step->digest, word);
    }
}

void step_digest_int(struct step *step, int value)
{
    step_digest(step, &value, sizeof(value));
}
