/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Spawns a process, talks to it, and then does so again through a port.
 *
 * usage: other_jobs [HOST], to spawn onto HOST.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void exchange(MPI_Comm other, int is_child)
{
    static unsigned char in[1 << 20], out[sizeof(in)];

    for (int length = 1; length <= (int)sizeof(in); length *= 4) {
        MPI_Request request;

        memset(in, 0, length);
        memset(out, 1 + is_child, length);
        MPI_Irecv(in, length, MPI_BYTE, length & 0x1111 ? MPI_ANY_SOURCE : 0, 0, other, &request);
        MPI_Barrier(other);
        MPI_Send(out, length, MPI_BYTE, 0, 0, other);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        memset(out, 1 + !is_child, length);
        if (memcmp(in, out, length) != 0) {
            printf("a message of %d bytes is wrong\n", length);
            MPI_Abort(other, EXIT_FAILURE);
        }
    }
}

static MPI_Comm spawn(char *program, const char *host)
{
    MPI_Comm child;
    MPI_Info info;

    MPI_Info_create(&info);
    if (host)
        MPI_Info_set(info, "host", host);
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, info, 0, MPI_COMM_SELF, &child, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    return child;
}

int main(int argc, char **argv)
{
    char port[MPI_MAX_PORT_NAME], host[MPI_MAX_PROCESSOR_NAME];
    MPI_Comm other;
    int length;

    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);

    const int is_child = other != MPI_COMM_NULL;

    if (!is_child) {
        other = spawn(argv[0], argv[1]);
        MPI_Open_port(MPI_INFO_NULL, port);
    }
    exchange(other, is_child);
    MPI_Bcast(port, sizeof(port), MPI_CHAR, is_child ? 0 : MPI_ROOT, other);
    MPI_Comm_disconnect(&other);

    (is_child ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
    exchange(other, is_child);
    MPI_Comm_disconnect(&other);
    if (!is_child)
        MPI_Close_port(port);
    MPI_Get_processor_name(host, &length);
    printf("passed: %s on %s\n", is_child ? "child" : "parent", host);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
