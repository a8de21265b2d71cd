/* SPDX-License-Identifier: BSD-3-Clause */
/* The MPI program of `tagwire bench`. It uses only standard MPI, so that any mpicc can build it. */
#include "base/clock.h"
#include "cli/bench/measure.h"
#include "cli/bench/mpi_part.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALL_LENGTH 8
#define BATCH_SLOTS  64
#define BATCH_BYTES  (8 << 20) /* large messages get fewer slots, but at least two */
#define THREADS      2

static struct tw_bench_part parts[THREADS];
static int sample_iterations;

void tw_bench_abort(const char *row, const char *cause)
{
    fprintf(stderr, "tagwire: %s: %s\n", row, cause);
    exit(EXIT_FAILURE); /* the launcher ends the other ranks */
}

static const struct tw_bench_mpi_workload *row_parse(const char *row, int *value)
{
    const struct tw_bench_mpi_workload *tables[] = {tw_bench_pairs, tw_bench_queues, tw_bench_rma};
    char name[64];

    if (sscanf(row, TW_BENCH_ROW, name, value) != 2)
        tw_bench_abort(row, "this program is for `tagwire bench` to launch");
    for (size_t i = 0; i < sizeof(tables) / sizeof(*tables); i++) {
        for (const struct tw_bench_mpi_workload *entry = tables[i]; entry->name; entry++) {
            if (!strcmp(entry->name, name))
                return entry;
        }
    }
    tw_bench_abort(row, "no such workload");
}

static void *pages_allocate(size_t size)
{
    void *pages = tw_bench_payload_allocate(size);

    if (!pages)
        tw_bench_abort("bench", "out of memory");
    return pages;
}

static void part_shape(struct tw_bench_part *part, int value)
{
    const enum tw_bench_shape shape = part->workload->shape;

    part->length = shape == TW_BENCH_SINGLE || shape == TW_BENCH_BATCH ? value : SMALL_LENGTH;
    if (shape == TW_BENCH_SINGLE)
        part->slots = 1;
    else if (shape == TW_BENCH_QUEUE)
        part->slots = value;
    else if (part->length <= BATCH_BYTES / BATCH_SLOTS)
        part->slots = BATCH_SLOTS;
    else
        part->slots = part->length <= BATCH_BYTES / 2 ? BATCH_BYTES / part->length : 2;
}

static void part_open(struct tw_bench_part *part, int value)
{
    unsigned short random[3] = {1, 2, 3}; /* every transport gets the same order */

    MPI_Comm_rank(MPI_COMM_WORLD, &part->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &part->senders);
    part->senders--;
    part->peer = !part->rank;
    part_shape(part, value);

    const size_t senders = part->rank == 0 ? part->senders : 1;
    const size_t size = (size_t)part->slots * part->length * (part->workload->has_gaps ? 2 : 1);

    part->out = pages_allocate(size + TW_BENCH_PAGE); /* some workloads round the length up */
    part->in = pages_allocate(size * senders + TW_BENCH_PAGE);
    part->requests = pages_allocate((part->slots * senders + 1) * sizeof(MPI_Request));
    part->shuffled = pages_allocate(part->slots * sizeof(int));
    for (int i = 0; i < part->slots; i++) {
        const long other = nrand48(random) % (i + 1);

        part->shuffled[i] = i;
        part->shuffled[i] = part->shuffled[other];
        part->shuffled[other] = i;
    }
    if (part->workload->open)
        part->workload->open(part);
}

static void part_close(struct tw_bench_part *part)
{
    if (part->workload->close)
        part->workload->close(part);
    free(part->shuffled);
    free(part->requests);
    free(part->in);
    free(part->out);
}

static void *part_repeat(void *argument)
{
    struct tw_bench_part *part = argument;

    for (int i = 0; i < sample_iterations; i++) {
        part->iteration++;
        part->workload->iterate(part);
    }
    return NULL;
}

static int thread_count(void)
{
    return parts->workload->threaded ? THREADS : 1;
}

static int iteration_messages(void)
{
    return parts->workload->messages * parts->slots * parts->senders * thread_count();
}

static double sample_take(int iterations, bool thorough)
{
    const int count = thread_count();
    pthread_t threads[THREADS];

    sample_iterations = iterations;
    for (int i = 0; i < count; i++) {
        parts[i].thorough = thorough;
        parts[i].untimed = 0;
    }

    const uint64_t start = tw_now();

    for (int i = 1; i < count; i++) {
        if (pthread_create(&threads[i], NULL, part_repeat, &parts[i]))
            tw_bench_abort(parts->workload->name, "cannot start a thread");
    }
    part_repeat(parts);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    return (double)(tw_now() - start - parts->untimed) / iterations / iteration_messages();
}

static uint64_t ranks_agree(uint64_t value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

static void rank_progress(void)
{
    int found;

    MPI_Iprobe(MPI_ANY_SOURCE, TW_BENCH_SIGNAL_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

struct board {
    struct tw_bench_lines lines;
    struct tw_bench_turns turns;
};

/* NULL unless all ranks are on one host. It bypasses MPI, to be the same under every transport. */
static struct board *board_share(int rank)
{
    struct board *board = MAP_FAILED;
    char name[64];
    int ranks, file = -1;

    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    snprintf(name, sizeof(name), "/tagwire-bench-%d-%llu", getpid(), (unsigned long long)tw_now());
    if (rank == 0)
        file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    MPI_Bcast(name, sizeof(name), MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank != 0)
        file = shm_open(name, O_RDWR, 0);
    if (file >= 0) {
        if (ftruncate(file, sizeof(*board)) == 0)
            board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
    }
    if (rank == 0 && board != MAP_FAILED)
        tw_bench_turns_init(&board->turns, ranks - 1);
    if (ranks_agree(board == MAP_FAILED))
        board = NULL;
    if (rank == 0)
        shm_unlink(name);
    return board;
}

static void row_measure(struct tw_bench_meter meter, const char *row, bool once)
{
    int value;
    const struct tw_bench_mpi_workload *workload = row_parse(row, &value);

    tw_bench_turn_await(meter.turns, meter.leads, meter.progress);
    for (int i = 0; i == 0 || i < thread_count(); i++) {
        parts[i] = (struct tw_bench_part){workload, .tag = TW_BENCH_DATA_TAG + i};
        part_open(&parts[i], value);
    }
    meter.shares_cores = workload->threaded || parts->senders > 1;
    if (meter.shares_cores)
        meter.lines = NULL;
    if (once && (workload->computes || workload->threaded))
        meter.fixed_iterations = 1;
    else if (once)
        meter.fixed_iterations = tw_bench_payload_iterations(parts->length, iteration_messages());
    tw_bench_measure(&meter);
    for (int i = 0; i < thread_count(); i++)
        part_close(&parts[i]);
}

int main(int argc, char **argv)
{
    const struct tw_bench_mode mode = tw_bench_mode_parse(argc, argv);
    int value, rank, level, needed = MPI_THREAD_SINGLE;

    for (char **row = mode.rows; *row; row++) {
        if (row_parse(*row, &value)->threaded)
            needed = MPI_THREAD_MULTIPLE;
    }
    MPI_Init_thread(NULL, NULL, needed, &level);
    if (level < needed)
        tw_bench_abort("threads", "this MPI lacks MPI_THREAD_MULTIPLE");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    struct board *board = board_share(rank);
    const struct tw_bench_meter meter = {sample_take,
                                         ranks_agree,
                                         rank_progress,
                                         .lines = board ? &board->lines : NULL,
                                         .turns = board && mode.takes_turns ? &board->turns : NULL,
                                         .leads = rank == 0};

    for (char **row = mode.rows; *row; row++)
        row_measure(meter, *row, mode.once);
    tw_bench_turn_await(meter.turns, meter.leads, meter.progress);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
