/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Four ranks expose a window to the other parity, and then to their own. Rank 1 is late to start,
 * so it finds the posts of both epochs waiting.
 */
#include "../mpi/job.h"

#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    _Alignas(64) int cells[4] = {-1, -1, -1, -1};
    MPI_Group world, group;
    MPI_Win window;

    MPI_Init(&argc, &argv);
    job_init();
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Win_create(cells, sizeof(cells), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int epoch = 0; epoch < 2; epoch++) {
        const int parity = (job.rank + epoch + 1) % 2, peers[] = {parity, parity + 2};

        MPI_Group_incl(world, 2, peers, &group);
        MPI_Win_post(group, 0, window);
        if (job.rank == 1 && epoch == 0)
            sleep(1);
        MPI_Win_start(group, 0, window);
        for (int i = 0; i < 2; i++) {
            if (peers[i] != 1 || epoch == 1) /* rank 1 would have to answer */
                MPI_Put(&job.rank, 1, MPI_INT, peers[i], job.rank, 1, MPI_INT, window);
        }
        MPI_Win_complete(window);
        MPI_Win_wait(window);
        MPI_Group_free(&group);
    }
    for (int rank = 0; rank < 4; rank++)
        REQUIRE(cells[rank] == (job.rank == 1 && rank % 2 == 0 ? -1 : rank), "cell %d is %d", rank,
                cells[rank]);
    MPI_Win_free(&window);
    MPI_Group_free(&world);
    if (job.rank == 0)
        puts("passed:");
    job_cleanup();
    MPI_Finalize();
    return 0;
}
