/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Interprets a seed as an MPI program whose results the standard fixes, and writes a digest of
 * them for each step. A step depends on the seed, its number and the number of ranks alone.
 */
#include "element.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] = "usage: differential DIRECTORY SEED FIRST-STEP LAST-STEP [OMISSION]...";

static const struct kind {
    const char *name;
    void (*run)(struct step *step);
    bool needs_whole;
} kinds[] = {
    {"messages", messages_run, false},
    {"collectives", collectives_run, false},
    {"windows", windows_run, true},
};

/* The line starts before the work, so that a hang or a crash shows its step. */
static void step_run(FILE *output, unsigned number, const struct kind *kind)
{
    struct step step = step_create(job.seed, number, job.rank);

    step.round = number / COUNT_OF(kinds);
    fprintf(output, "step %u, rank %d, %s", number, job.rank, kind->name);
    fprintf(output, " on %s", communicator_enter(&step, kind->needs_whole));
    kind->run(&step);
    MPI_Comm_free(&step.comm);
    fprintf(output, ": %016" PRIx64 "\n", step.digest);
}

static void steps_run(int argc, char **argv)
{
    char path[4096];
    unsigned last;
    FILE *output;

    REQUIRE(argc >= 5, "%s", usage);
    REQUIRE(job.size >= 2 && job.size <= MAX_RANKS, "it takes 2 to %d ranks", MAX_RANKS);
    omissions = argv + 5;
    job.seed = strtoull(argv[2], NULL, 0);
    last = strtoul(argv[4], NULL, 0);
    snprintf(path, sizeof(path), "%s/rank-%d", argv[1], job.rank);
    output = fopen(path, "w");
    REQUIRE(output, "cannot write %s: %m", path);
    setbuf(output, NULL);
    for (unsigned number = strtoul(argv[3], NULL, 0); number <= last; number++)
        step_run(output, number, &kinds[number % COUNT_OF(kinds)]);
    if (!is_omitted("spawn"))
        step_run(output, last + 1, &(struct kind){"spawn", spawn_run, true});
    fclose(output);
}

int main(int argc, char **argv)
{
    MPI_Comm parent;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    MPI_Comm_get_parent(&parent);
    elements_init();
    if (parent == MPI_COMM_NULL) {
        steps_run(argc, argv);
    } else {
        omissions = argv + 1;
        spawn_run_child(parent);
    }
    elements_cleanup();
    MPI_Finalize();
    return 0;
}
