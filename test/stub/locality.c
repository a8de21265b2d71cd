/* SPDX-License-Identifier: BSD-3-Clause */
/* What a program sees of which ranks share a host, and receives that any of them may match. */
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

enum {
    MOST_RANKS = 16,
    LENGTH = 100000,
    WINDOW_SIZE = 33 << 16,
    ADDITIONS = 100,
};

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 50000000
#define IS_MPICH_5 true
int MPII_Win_get_attr(MPI_Win window, int key, void *value, int *found, int kind);
#else
#define IS_MPICH_5 false
#endif

static int rank, ranks;
static char names[MOST_RANKS][MPI_MAX_PROCESSOR_NAME];

static void fail(const char *condition)
{
    printf("FAILED in rank %d: %s\n", rank, condition);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static bool shares_host(int other)
{
    return !strcmp(names[other], names[rank]);
}

/* The last rank stays out, and the others come in reverse order. */
static MPI_Comm split_by_host(int type, MPI_Info info)
{
    int size, own, neighbours = 0, later = 0;
    MPI_Comm host;

    MPI_Comm_split_type(MPI_COMM_WORLD, rank == ranks - 1 ? MPI_UNDEFINED : type, -rank, info,
                        &host);
    REQUIRE((host == MPI_COMM_NULL) == (rank == ranks - 1));
    if (host == MPI_COMM_NULL)
        return host;
    for (int other = 0; other < ranks - 1; other++) {
        neighbours += shares_host(other);
        later += other > rank && shares_host(other);
    }
    MPI_Comm_size(host, &size);
    MPI_Comm_rank(host, &own);
    REQUIRE(size == neighbours && own == later);
    return host;
}

static void require_flavor(MPI_Win window, int expected)
{
    int found, *flavor;

    MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, &flavor, &found);
    REQUIRE(found && *flavor == expected);
#if IS_MPICH_5
    MPI_Aint value; /* as its Fortran library asks */

    MPII_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR + 1, &value, &found, 1);
    REQUIRE(found && value == expected);
#endif
}

/* Those that may hold a window: each has a few of its parts, and a page more. */
static int count_segments(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512], *rest;
    int count = 0;

    REQUIRE(maps);
    while (fgets(line, sizeof(line), maps)) {
        const unsigned long start = strtoul(line, &rest, 16);

        count += strstr(line, "SYSV") &&
                 (strtoul(rest + 1, NULL, 16) - start) % WINDOW_SIZE == (size_t)getpagesize();
    }
    fclose(maps);
    return count;
}

/* The first rank has no part. Each puts to the next but for the last, and all add to the last. */
static void allocate_a_window(void)
{
    const int one = 1, segments = count_segments(), last = WINDOW_SIZE / sizeof(int) - 1;
    int *part, *base, found;
    MPI_Win window;

    MPI_Win_allocate(rank > 0 ? WINDOW_SIZE : 0, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &part,
                     &window);
    require_flavor(window, MPI_WIN_FLAVOR_ALLOCATE);
    MPI_Win_get_attr(window, MPI_WIN_BASE, &base, &found);
    REQUIRE(found && (rank == 0 || base == part));
    if (rank > 0)
        part[0] = 0;
    MPI_Win_fence(0, window);
    if (rank < ranks - 1)
        MPI_Put(&rank, 1, MPI_INT, rank + 1, last, 1, MPI_INT, window);
    for (int i = 0; i < ADDITIONS; i++)
        MPI_Accumulate(&one, 1, MPI_INT, ranks - 1, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    REQUIRE(rank == 0 || part[last] == rank - 1);
    REQUIRE(rank < ranks - 1 || part[0] == ADDITIONS * ranks);
#if IS_MPICH_5
    for (int other = 1; other < ranks; other++) {
        MPI_Aint bytes;

        MPI_Win_shared_query(window, other, &bytes, &(int){0}, &base);
        REQUIRE(shares_host(other) ? bytes == WINDOW_SIZE && base[last] == other - 1 : bytes == 0);
    }
#endif
    MPI_Win_free(&window);
    REQUIRE(count_segments() == segments);
}

/* Rank I has I longs, so the first has none. */
static void share_a_window(MPI_Comm host, MPI_Info info)
{
    int size, own, unit;
    long *part, *others, *first;
    MPI_Aint bytes;
    MPI_Win window;

    MPI_Comm_size(host, &size);
    MPI_Comm_rank(host, &own);
    MPI_Win_allocate_shared(own * (MPI_Aint)sizeof(long), sizeof(long), info, host, &part, &window);
    require_flavor(window, MPI_WIN_FLAVOR_SHARED);
    for (int i = 0; i < own; i++)
        part[i] = 100 * own + i;
    MPI_Win_fence(0, window);
    MPI_Win_shared_query(window, MPI_PROC_NULL, &bytes, &unit, &first);
    for (int other = 1; other < size; other++) {
        MPI_Win_shared_query(window, other, &bytes, &unit, &others);
        REQUIRE(bytes >= other * (MPI_Aint)sizeof(long) && unit == sizeof(long));
        REQUIRE(others[other - 1] == 101L * other - 1);
        REQUIRE(info != MPI_INFO_NULL || others == first + other * (other - 1) / 2);
    }
#if IS_MPICH_5
    MPI_Win_shared_query(window, 0, &bytes, &unit, &others);
    REQUIRE(bytes == 0 && !others && (own > 0 || !part));
#endif
    MPI_Win_free(&window);
}

static long count_page_faults(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

/* Each length may take another algorithm. Repeated long ones must not fault in new buffers. */
static void reduce(void)
{
    static long in[LENGTH], out[LENGTH];
    const long repeats = 40, pages = sizeof(in) / getpagesize();
    int faulting = 0;

    for (int count = 1; count <= LENGTH; count *= 3) {
        for (int i = 0; i < count; i++)
            in[i] = i + rank;
        MPI_Reduce(in, out, count, MPI_LONG, MPI_MAX, 0, MPI_COMM_WORLD);
        MPI_Allreduce(MPI_IN_PLACE, in, count, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        for (long i = 0; i < count; i++)
            REQUIRE(in[i] == ranks * (2 * i + ranks - 1) / 2 && (rank || out[i] == i + ranks - 1));
    }

    for (int i = 0; i < repeats; i++) {
        const long before = count_page_faults();

        MPI_Reduce(in, out, LENGTH, MPI_LONG, MPI_MIN, 0, MPI_COMM_WORLD);
        faulting += count_page_faults() - before >= pages / 2;
        MPI_Barrier(MPI_COMM_WORLD);
    }
    REQUIRE(!IS_MPICH_5 || faulting < repeats / 2);
}

/* glibc never keeps so long a buffer in the heap. */
static void reduce_much(void)
{
    static int cells[(9 << 20) + 7];
    const int count = sizeof(cells) / sizeof(*cells), root = ranks - 1;
    bool hosts_differ = false;

    for (int i = 0; i < ranks; i++)
        hosts_differ |= strcmp(names[i], names[0]) != 0;
    for (int i = 0; i < count; i++)
        cells[i] = i + rank;

    const long before = count_page_faults();

    if (rank == root)
        MPI_Reduce(MPI_IN_PLACE, cells, count, MPI_INT, MPI_MIN, root, MPI_COMM_WORLD);
    else
        MPI_Reduce(cells, NULL, count, MPI_INT, MPI_MIN, root, MPI_COMM_WORLD);
    /* Between hosts, pieces that come early may be held in new memory. */
    REQUIRE(count_page_faults() - before < (long)sizeof(cells) / getpagesize() / 2 || !IS_MPICH_5 ||
            hosts_differ);
    for (int i = 0; i < count; i++)
        REQUIRE(cells[i] == (rank == root ? i : i + rank));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI prescribes the type */
static void add_last_of_three(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 2; i < *count; i += 3)
        ((long *)in_out)[i] += ((long *)in)[i];
}

static void reduce_records(void)
{
    static long records[LENGTH][3];
    MPI_Op op;

    for (int i = 0; i < LENGTH; i++)
        records[i][2] = i;
    MPI_Op_create(add_last_of_three, true, &op);
    MPI_Allreduce(MPI_IN_PLACE, records, 3 * LENGTH, MPI_LONG, op, MPI_COMM_WORLD);
    MPI_Op_free(&op);
    for (long i = 0; i < LENGTH; i++)
        REQUIRE(records[i][2] == i * ranks);
}

/* Which zero is the greater depends on the order, and yet all ranks must get the same. */
static void agree_on_zeros(int count)
{
    double zeros[4] = {rank % 2 ? 0.0 : -0.0};
    MPI_Comm copy;
    int sign, signs;

    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Allreduce(MPI_IN_PLACE, zeros, count, MPI_DOUBLE, MPI_MAX, copy);
    sign = signbit(zeros[0]) != 0;
    MPI_Allreduce(&sign, &signs, 1, MPI_INT, MPI_SUM, copy);
    REQUIRE(!IS_MPICH_5 || signs % ranks == 0);
    MPI_Comm_free(&copy);
}

/* One message waits before its receive is posted, and one comes from the receiver itself. */
static void receive_from_anyone(void)
{
    static char in[2][LENGTH], out[LENGTH];
    MPI_Request requests[3];
    MPI_Status statuses[3];

    memset(out, 'a' + rank, LENGTH);
    for (int length = 1; length <= LENGTH; length *= 10) {
        MPI_Isend(out, length, MPI_CHAR, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[2]);
        MPI_Probe((rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < 2; i++)
            MPI_Irecv(in[i], LENGTH, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Send(out, length, MPI_CHAR, rank, 0, MPI_COMM_WORLD);
        MPI_Waitall(3, requests, statuses);
        REQUIRE(in[0][length - 1] == 'a' + (rank + ranks - 1) % ranks);
        REQUIRE(in[1][length - 1] == 'a' + rank && statuses[1].MPI_SOURCE == rank);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    MPI_Info info;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    REQUIRE(ranks <= MOST_RANKS);
    MPI_Get_processor_name(names[rank], &(int){0});
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, names, sizeof(*names), MPI_CHAR, MPI_COMM_WORLD);
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", "true");

    MPI_Comm host = split_by_host(MPI_COMM_TYPE_SHARED, MPI_INFO_NULL);

    if (host != MPI_COMM_NULL) {
        share_a_window(host, MPI_INFO_NULL);
        share_a_window(host, info);
        MPI_Comm_free(&host);
    }
#if MPI_VERSION >= 4
    MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory");
    if ((host = split_by_host(MPI_COMM_TYPE_HW_GUIDED, info)) != MPI_COMM_NULL)
        MPI_Comm_free(&host);
#endif
    MPI_Info_free(&info);
    allocate_a_window();
    reduce();
    reduce_much();
    if (IS_MPICH_5 && !getenv("KEEPS_SHARED_MEMORY")) /* elsewhere MPI itself cuts them apart */
        reduce_records();
    if (!getenv("KEEPS_SHARED_MEMORY")) /* there MPICH does as it would by itself */
        agree_on_zeros(1);
    agree_on_zeros(4);
    receive_from_anyone();
    if (rank == 0)
        puts("passed: locality");
    MPI_Finalize();
    return EXIT_SUCCESS;
}
