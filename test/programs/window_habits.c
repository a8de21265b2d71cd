/* SPDX-License-Identifier: BSD-3-Clause */
/* What programs rely on in the windows that plain mpirun gives them. The arguments name cases. */
#include "../mpi/job.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    CELLS = 32,
    REGIONS = 41, /* a prime, and more than the 32 of Open MPI's osc ucx */
    PATIENCE = 20 /* seconds */
};

/* MPICH 4.0 misplaces its ranks' memory in a window of only a few bytes. */
static MPI_Win window_allocate(void *memory)
{
    const size_t bytes = CELLS * sizeof(double);
    MPI_Win window;

    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, memory, &window);
    memset(*(void **)memory, 0, bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    return window;
}

/* Every other cell, from `first` on. With one cell it has no gaps, but still an offset. */
static MPI_Datatype alternate_cells(int first, int count)
{
    int starts[CELLS];
    MPI_Datatype type;

    for (int i = 0; i < count; i++)
        starts[i] = first + 2 * i;
    MPI_Type_create_indexed_block(count, 1, starts, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

static void accumulate_cells(int from, int to, int count)
{
    MPI_Datatype origin = alternate_cells(from, count), target = alternate_cells(to, count);
    double values[CELLS], wanted[CELLS], *cells;
    MPI_Win window = window_allocate(&cells);

    for (int i = 0; i < CELLS; i++) {
        values[i] = 10 + i;
        wanted[i] = cells[i] = 0.5;
    }
    for (int i = 0; i < count; i++)
        wanted[to + 2 * i] += values[from + 2 * i];
    MPI_Win_fence(0, window);
    MPI_Accumulate(values, 1, origin, job.partner, 0, 1, target, MPI_SUM, window);
    MPI_Win_fence(0, window);
    for (int i = 0; i < CELLS; i++)
        REQUIRE(cells[i] == wanted[i], "of %d cells from %d to %d, cell %d is %g, not %g", count,
                from, to, i, cells[i], wanted[i]);
    MPI_Win_free(&window);
    MPI_Type_free(&target);
    MPI_Type_free(&origin);
}

static void case_displaced_types(void)
{
    for (int count = 1; count <= 3; count++) {
        accumulate_cells(7, 0, count);
        accumulate_cells(0, 4, count);
        accumulate_cells(5, 9, count);
    }
}

/* Applies `op` to the partner's cell, or compares and swaps if it is MPI_OP_NULL. */
static void update_cell(const char *name, MPI_Datatype type, MPI_Op op, const void *before,
                        const void *operand, const void *after)
{
    uint64_t fetched = 0, *cell;
    MPI_Win window = window_allocate(&cell);
    int size;

    MPI_Type_size(type, &size);
    memcpy(cell, before, size);
    MPI_Win_fence(0, window);
    if (op == MPI_OP_NULL)
        MPI_Compare_and_swap(operand, before, &fetched, type, job.partner, 0, window);
    else
        MPI_Fetch_and_op(operand, &fetched, type, job.partner, 0, op, window);
    MPI_Win_fence(0, window);
    REQUIRE(memcmp(&fetched, before, size) == 0, "%s fetched a wrong value", name);
    REQUIRE(memcmp(cell, after, size) == 0, "%s left a wrong value", name);
    MPI_Win_free(&window);
}

#define UPDATE_CELL(c_type, type, op, before, operand, after)                                      \
    update_cell(#op " on " #type, type, op, &(c_type){before}, &(c_type){operand}, &(c_type){after})

/* None of these is an operation that a NIC has. */
static void case_atomic_types(void)
{
    UPDATE_CELL(double, MPI_DOUBLE, MPI_SUM, 2.25, 0.5, 2.75);
    UPDATE_CELL(double, MPI_DOUBLE, MPI_PROD, 2.25, -2, -4.5);
    UPDATE_CELL(float, MPI_FLOAT, MPI_SUM, 2.25f, 0.5f, 2.75f);
    UPDATE_CELL(long, MPI_LONG, MPI_MIN, 4, -9, -9);
    UPDATE_CELL(int, MPI_INT, MPI_MAX, -4, 9, 9);
    UPDATE_CELL(short, MPI_SHORT, MPI_SUM, 300, 21, 321);
    UPDATE_CELL(short, MPI_SHORT, MPI_OP_NULL, 300, 21, 21);
    UPDATE_CELL(uint8_t, MPI_UINT8_T, MPI_BXOR, 6, 3, 5);
    UPDATE_CELL(uint8_t, MPI_UINT8_T, MPI_OP_NULL, 6, 3, 3);
}

static void case_dynamic_regions(void)
{
    static int regions[REGIONS][2048];
    MPI_Aint own, partners;
    MPI_Win window;

    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int i = 0; i < REGIONS; i++)
        MPI_Win_attach(window, regions[i * 5 % REGIONS], sizeof(int));
    MPI_Get_address(regions, &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, job.partner, 0, &partners, 1, MPI_AINT, job.partner, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Win_lock_all(0, window);
    for (int i = 0; i < REGIONS; i++) {
        const int value = i + 1;

        MPI_Put(&value, 1, MPI_INT, job.partner, partners + i * sizeof(regions[0]), 1, MPI_INT,
                window);
        MPI_Win_flush(job.partner, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < REGIONS; i++) {
        REQUIRE(regions[i][0] == i + 1, "region %d holds %d", i, regions[i][0]);
        MPI_Win_detach(window, regions[i]);
    }
    MPI_Win_free(&window);
}

/* Ranks meet in shared memory, where the receiver's arrival needs no progress from MPI. */
static MPI_Win meeting_create(atomic_int **receiver_waits)
{
    MPI_Aint size;
    MPI_Win window;
    int unit;

    MPI_Win_allocate_shared(2 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                            receiver_waits, &window);
    memset(*receiver_waits, 0, 2 * sizeof(int));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_shared_query(window, job.receiver ? job.rank : job.partner, &size, &unit,
                         receiver_waits);
    return window;
}

/* The sender starts only when the receiver has left its last barrier. */
static void meeting_attend(atomic_int *receiver_waits)
{
    const time_t deadline = time(NULL) + PATIENCE;

    if (job.receiver)
        *receiver_waits = true;
    while (!*receiver_waits) {
        REQUIRE(time(NULL) < deadline, "the receiver did not come");
        MPI_Iprobe(job.partner, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
    }
}

/* A put arrives while its target watches its own memory and makes no MPI call. */
static void case_computing_target(void)
{
    const time_t deadline = time(NULL) + PATIENCE;
    atomic_int *flag, *receiver_waits;
    MPI_Win window = window_allocate(&flag);
    MPI_Win meeting = meeting_create(&receiver_waits);

    meeting_attend(receiver_waits);
    if (!job.receiver) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, job.partner, 0, window);
        MPI_Put(&(int){1}, 1, MPI_INT, job.partner, 0, 1, MPI_INT, window);
        MPI_Win_unlock(job.partner, window);
    }
    while (job.receiver && !*flag)
        REQUIRE(time(NULL) < deadline, "the put waits for its target");
    MPI_Win_free(&meeting);
    MPI_Win_free(&window);
}

/* A get completes while its target's only MPI calls are on another, shared window. */
static void case_polling_target(void)
{
    const time_t deadline = time(NULL) + PATIENCE;
    atomic_int *receiver_waits;
    int *cell, value = 0;
    MPI_Win window = window_allocate(&cell), meeting;

    *cell = 42;
    meeting = meeting_create(&receiver_waits);
    meeting_attend(receiver_waits);
    MPI_Win_lock_all(0, meeting);
    if (!job.receiver) {
        MPI_Win_lock(MPI_LOCK_SHARED, job.partner, 0, window);
        MPI_Get(&value, 1, MPI_INT, job.partner, 0, 1, MPI_INT, window);
        MPI_Win_unlock(job.partner, window);
        MPI_Accumulate(&value, 1, MPI_INT, job.partner, 1, 1, MPI_INT, MPI_REPLACE, meeting);
    }
    while (job.receiver && value == 0) {
        REQUIRE(time(NULL) < deadline, "the get waits for its target");
        MPI_Fetch_and_op(NULL, &value, MPI_INT, job.rank, 1, MPI_NO_OP, meeting);
        MPI_Win_flush(job.rank, meeting);
    }
    MPI_Win_unlock_all(meeting);
    REQUIRE(value == 42, "the get brought %d", value);
    MPI_Win_free(&meeting);
    MPI_Win_free(&window);
}

static void case_run(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"displaced-types", case_displaced_types}, {"atomic-types", case_atomic_types},
        {"dynamic-regions", case_dynamic_regions}, {"computing-target", case_computing_target},
        {"polling-target", case_polling_target},
    };
    size_t i = 0;

    job.running_case = name;
    while (strcmp(cases[i].name, name) != 0)
        REQUIRE(++i < COUNT_OF(cases), "there is no such case");
    cases[i].run();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    job_init();
    for (int i = 1; i < argc; i++)
        case_run(argv[i]);
    printf("passed: cases=%d\n", argc - 1);
    job_cleanup();
    MPI_Finalize();
    return 0;
}
