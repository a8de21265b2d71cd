/* SPDX-License-Identifier: BSD-3-Clause */
/* Shallow and deep queues for callgrind to compare. A rank sends to itself, so nothing spins. */
#include "cases.h"

#define SHALLOW 16
#define DEEP    65536
#define STRIDE  40503 /* odd, so that it visits every tag below a power of two */

static int sent[DEEP], got[DEEP];
static MPI_Request receives[DEEP];

static void cycle_run(int depth, int source, bool posted)
{
    for (int tag = 0; posted && tag < depth; tag++)
        MPI_Irecv(&got[tag], 1, MPI_INT, source, tag, MPI_COMM_SELF, &receives[tag]);
    for (unsigned i = 0; i < (unsigned)depth; i++) {
        const int tag = (int)(i * STRIDE % depth);

        sent[tag]++;
        MPI_Send(&sent[tag], 1, MPI_INT, 0, tag, MPI_COMM_SELF);
    }
    if (!posted) {
        MPI_Sendrecv(NULL, 0, MPI_INT, 0, DEEP, NULL, 0, MPI_INT, 0, DEEP, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
        for (int tag = 0; tag < depth; tag++)
            MPI_Irecv(&got[tag], 1, MPI_INT, source, tag, MPI_COMM_SELF, &receives[tag]);
    }
    job_wait_all(receives, depth);
    for (int tag = 0; tag < depth; tag++)
        REQUIRE(got[tag] == sent[tag], "tag %d of %d got another's message", tag, depth);
}

/* callgrind counts each call of this. */
__attribute__((noinline)) void depth_measure(int depth, int source, bool posted)
{
    for (int done = 0; done < DEEP; done += depth)
        cycle_run(depth, source, posted);
}

void case_depth(void)
{
    for (int i = 0; job.rank == 0 && i < 8; i++) {
        const int depth = i & 1 ? DEEP : SHALLOW;
        const int source = i & 2 ? MPI_ANY_SOURCE : 0;

        cycle_run(depth, source, i < 4);
        depth_measure(depth, source, i < 4);
    }
}
