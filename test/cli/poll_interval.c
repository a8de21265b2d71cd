/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints after how many polls of UCP a blocking call of Open MPI polls its other components. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_T_cvar_handle handle;
    int provided, index, count, interval = 0;

    MPI_Init(&argc, &argv);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    if (MPI_T_cvar_get_index("opal_common_ucx_progress_iterations", &index) == MPI_SUCCESS &&
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS) {
        MPI_T_cvar_read(handle, &interval);
        MPI_T_cvar_handle_free(&handle);
    }
    printf("interval %d.\n", interval);
    MPI_T_finalize();
    MPI_Finalize();
}
