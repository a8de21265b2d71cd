/* SPDX-License-Identifier: BSD-3-Clause */
/* Accesses to allocated windows, which within a host need nothing of their target. */
#include "../mpi/job.h"
#include "window_profiler.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <time.h>

enum {
    CELLS = 64,
    ROUNDS = 3000,
    MANY_WINDOWS = 300,
    PATIENCE = 20 /* seconds */
};

static MPI_Datatype alternate; /* two ints with one between them */

static MPI_Win window_open(int **cells)
{
    MPI_Win window;

    MPI_Win_allocate(CELLS * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, cells,
                     &window);
    memset(*cells, 0, CELLS * sizeof(int));
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    MPI_Barrier(MPI_COMM_WORLD);
    return window;
}

static void window_close(MPI_Win window)
{
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* Leaves 7 and 9 in the two ints that COUNT items of TYPE cover, from the partner's cell 1 on. */
static void access_in_every_way(MPI_Win window, int count, MPI_Datatype type)
{
    const int to = job.partner, in[] = {1, 2};
    int out[2];
    MPI_Request request;

    MPI_Put(in, 2, MPI_INT, to, 1, count, type, window);
    MPI_Win_flush(to, window);
    MPI_Accumulate(in, 2, MPI_INT, to, 1, count, type, MPI_SUM, window);
    MPI_Raccumulate(in, 2, MPI_INT, to, 1, count, type, MPI_PROD, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Get_accumulate(in, 2, MPI_INT, out, 2, MPI_INT, to, 1, count, type, MPI_SUM, window);
    MPI_Win_flush(to, window);
    REQUIRE(out[0] == 2 && out[1] == 8, "the accumulate fetched %d and %d", out[0], out[1]);
    MPI_Rget_accumulate(NULL, 0, MPI_INT, out, 2, MPI_INT, to, 1, count, type, MPI_NO_OP, window,
                        &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(out[0] == 3 && out[1] == 10, "MPI_NO_OP fetched %d and %d", out[0], out[1]);
    MPI_Rput((int[]){7, 9}, 2, MPI_INT, to, 1, count, type, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_flush(to, window);
    MPI_Get(out, 2, MPI_INT, to, 1, count, type, window);
    MPI_Win_flush(to, window);
    REQUIRE(out[0] == 7 && out[1] == 9, "the get brought %d and %d", out[0], out[1]);
}

static void await_cell(const int *cell)
{
    const time_t deadline = time(NULL) + PATIENCE;

    while (!atomic_load((const atomic_int *)cell))
        REQUIRE(time(NULL) < deadline, "an access waits for its target");
}

static void case_computing_target(void)
{
    int *cells, old;
    MPI_Win window = window_open(&cells);

    if (job.receiver) {
        await_cell(&cells[0]);
        REQUIRE(cells[1] == 7 && cells[3] == 9, "it holds %d and %d", cells[1], cells[3]);
    } else {
        access_in_every_way(window, 2, MPI_INT);
        access_in_every_way(window, 1, alternate);
        MPI_Compare_and_swap(&(int){5}, &(int){6}, &old, MPI_INT, job.partner, 1, window);
        MPI_Win_flush(job.partner, window);
        REQUIRE(old == 7, "a swap that must fail found %d", old);
        MPI_Fetch_and_op(&(int){1}, &old, MPI_INT, job.partner, 0, MPI_SUM, window);
        MPI_Win_flush(job.partner, window);
    }
    window_close(window);
}

/* Accumulates with a basic and with a derived type must exclude each other. */
static void case_contention(void)
{
    int *cells, old;
    MPI_Win window = window_open(&cells);

    for (int i = 0; i < ROUNDS; i++) {
        MPI_Fetch_and_op(&(int){1}, &old, MPI_INT, 0, 2, MPI_SUM, window);
        MPI_Accumulate((int[]){1, 1}, 2, MPI_INT, 0, 0, 1, alternate, MPI_SUM, window);
        MPI_Win_flush(0, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(job.rank != 0 || (cells[0] == ROUNDS * job.size && cells[2] == 2 * cells[0]),
            "the ranks counted to %d and %d", cells[0], cells[2]);
    window_close(window);
}

/* A window that is created takes over the handle of an allocated one, and nothing else. */
static void case_reused_handles(void)
{
    static int created[MANY_WINDOWS], *cells[MANY_WINDOWS];
    static MPI_Win windows[MANY_WINDOWS];

    for (int i = 0; i < MANY_WINDOWS; i++)
        windows[i] = window_open(&cells[i]);
    for (int i = 0; i < MANY_WINDOWS; i += 2) {
        window_close(windows[i]);
        cells[i] = &created[i];
        MPI_Win_create(cells[i], sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &windows[i]);
        MPI_Win_lock_all(0, windows[i]);
    }
    for (int i = 0; i < MANY_WINDOWS; i++) {
        MPI_Put(&(int){i + 1}, 1, MPI_INT, job.partner, 0, 1, MPI_INT, windows[i]);
        MPI_Win_flush(job.partner, windows[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < MANY_WINDOWS; i++) {
        REQUIRE(*cells[i] == i + 1, "window %d holds %d", i, *cells[i]);
        window_close(windows[i]);
    }
}

/* The standard has no sum of bytes, but MPICH accumulates one. */
static void case_bytes(void)
{
    int *cells;
    MPI_Win window = window_open(&cells);

    MPI_Accumulate(&(uint8_t){3}, 1, MPI_BYTE, 0, 0, 1, MPI_BYTE, MPI_SUM, window);
    MPI_Win_flush(0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(job.rank != 0 || *(uint8_t *)cells == 3 * job.size, "the sum is %d", cells[0]);
    window_close(window);
}

static void case_profiler(void)
{
    int *cells;
    MPI_Win window = window_open(&cells);

    REQUIRE(profiled.allocated == window, "the profiler missed the allocation");
    MPI_Put((int[]){1, 2}, 2, MPI_INT, job.partner, 5, 1, alternate, window);
    REQUIRE(profiled.put_window == window && profiled.put_displacement == 5,
            "the profiler saw another put than the program made");
    window_close(window);
}

/* Where the kernel does not overcommit, plain mpirun cannot have this either. */
static void case_sparse(void)
{
    struct sysinfo host;
    MPI_Win window;
    char *bytes;

    sysinfo(&host);

    const size_t size = (host.totalram + host.totalswap) * host.mem_unit;
    void *trial = mmap(NULL, size * job.size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (trial == MAP_FAILED) {
        puts("skipped: the kernel refuses a window that is larger than memory");
        return;
    }
    munmap(trial, size * job.size);
    MPI_Win_allocate_shared((MPI_Aint)size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &bytes, &window);
    bytes[0] = (char)(job.rank + 1);
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(job.rank != 0 || bytes[size] == 2, "the next rank's part is elsewhere");
    MPI_Win_free(&window);
}

#define RUN(name) (job.running_case = #name, case_##name())

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    job_init();
    MPI_Type_vector(2, 1, 2, MPI_INT, &alternate);
    MPI_Type_commit(&alternate);
    RUN(computing_target);
    RUN(contention);
    RUN(reused_handles);
    RUN(bytes);
    RUN(profiler);
    RUN(sparse);
    MPI_Type_free(&alternate);
    puts("passed:");
    job_cleanup();
    MPI_Finalize();
    return 0;
}
