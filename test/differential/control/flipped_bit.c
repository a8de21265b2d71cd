/* SPDX-License-Identifier: BSD-3-Clause */
/* Preloaded, it plays a faulty transport: one bit is wrong in the first message that has any. */
#include <mpi.h>
#include <stdbool.h>

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    static bool flipped;
    const int result = PMPI_Recv(buffer, count, type, source, tag, comm, status);
    MPI_Aint start, extent;

    if (!flipped && count > 0) {
        PMPI_Type_get_true_extent(type, &start, &extent);
        ((char *)buffer)[start] ^= 1;
        flipped = true;
    }
    return result;
}
