/* SPDX-License-Identifier: BSD-3-Clause */
/* Partitioned requests that are freed, with their communicator, just before MPI_Finalize. */
#include <mpi.h>
#include <stdio.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
int main(int argc, char **argv)
{
    int sent[2] = {5, 7}, received[2] = {0};
    MPI_Request requests[2];
    MPI_Comm comm;

    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Psend_init(sent, 2, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(received, 2, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &requests[1]);
    MPI_Start(&requests[0]);
    MPI_Start(&requests[1]);
    MPI_Pready_range(0, 1, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    if (received[0] == sent[0] && received[1] == sent[1])
        puts("passed:");
    return 0;
}
#endif
