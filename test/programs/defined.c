/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Under memcheck, exactly the bytes that a message, get, put or atomic has written are defined.
 * Each message ends with bytes that its sender never set, as padding would be.
 */

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

#define SLACK   300
#define PADDING 3
#define PUTS    700 /* more than a lane has cells */

enum order {
    RECEIVER_WAITS,
    RECEIVER_COMPUTES,
    SENDER_IS_FIRST,
    ORDERS,
};

static const int lengths[] = {8, 200, 3000, 20000, 600000};
static int rank, checks;

/* The first WRITTEN bytes but for the last PADDED must be defined, and none of the SLACK after. */
static void require_defined(const char *what, const char *buffer, int written, int padded)
{
    unsigned char *bits = calloc(1, written + SLACK);

    if (VALGRIND_GET_VBITS(buffer, bits, written + SLACK) != 1) {
        fprintf(stderr, "this program is for memcheck\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int i = 0; i < written + SLACK; i++) {
        if (i < written - padded ? bits[i] != 0 : i >= written && bits[i] != 0xff) {
            fprintf(stderr, "%s of %d bytes: byte %d is %sdefined\n", what, written, i,
                    bits[i] ? "un" : "");
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    free(bits);
    checks++;
}

static void transfer(int length, enum order order)
{
    char *buffer = malloc(length + SLACK);
    MPI_Request request;

    if (rank == 0)
        memset(buffer, 1, length - PADDING);
    if (rank == 0 && order == SENDER_IS_FIRST)
        MPI_Isend(buffer, length, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    if (rank == 1 && order != SENDER_IS_FIRST)
        MPI_Irecv(buffer, length + SLACK, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    if (order == RECEIVER_COMPUTES)
        usleep(rank == 0 ? 10000 : 150000);
    if (rank == 0 && order != SENDER_IS_FIRST)
        MPI_Isend(buffer, length, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    if (rank == 1 && order == SENDER_IS_FIRST)
        MPI_Irecv(buffer, length + SLACK, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 1)
        require_defined("a message", buffer, length, PADDING);
    MPI_Barrier(MPI_COMM_WORLD);
    free(buffer);
}

static void access_window(int length)
{
    char *exposed = malloc(length + SLACK);
    char *own = malloc(length + SLACK);
    char *old = malloc(sizeof(long) + SLACK);
    MPI_Win window;

    MPI_Win_create(exposed, length + SLACK, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(memset(own, 1, length), length, MPI_BYTE, !rank, 0, length, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    require_defined("a put", exposed, length, 0);

    (void)VALGRIND_MAKE_MEM_UNDEFINED(own, length);
    MPI_Get(own, length, MPI_BYTE, !rank, 0, length, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    require_defined("a get", own, length, 0);

    MPI_Fetch_and_op(&(long){1}, old, MPI_LONG, !rank, 0, MPI_SUM, window);
    MPI_Win_fence(0, window);
    require_defined("an atomic's result", old, sizeof(long), 0);
    MPI_Win_free(&window);
    free(old);
    free(own);
    free(exposed);
}

/* Here the whole registered region counts as written, so the slack is not judged. */
static void put_while_target_computes(void)
{
    char *exposed = malloc(PUTS), bits[PUTS];
    const char byte = 1;
    MPI_Win window;

    MPI_Win_create(exposed, PUTS, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    for (int i = 0; i < PUTS && rank == 0; i++)
        MPI_Put(&byte, 1, MPI_BYTE, 1, i, 1, MPI_BYTE, window);
    if (rank == 1)
        sleep(1);
    MPI_Win_fence(0, window);
    if (rank == 1 && (VALGRIND_GET_VBITS(exposed, bits, PUTS) != 1 || memchr(bits, 0xff, PUTS))) {
        fprintf(stderr, "some of %d puts are undefined\n", PUTS);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Win_free(&window);
    free(exposed);
}

int main(int argc, char **argv)
{
    const bool has_windows = argc > 1;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t i = 0; i < sizeof(lengths) / sizeof(*lengths); i++) {
        for (enum order order = 0; order < ORDERS; order++)
            transfer(lengths[i], order);
        if (has_windows)
            access_window(lengths[i]);
    }
    if (has_windows)
        put_while_target_computes();
    MPI_Finalize();
    if (rank == 1)
        printf("passed: checks=%d\n", checks);
    return 0;
}
