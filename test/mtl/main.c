/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the named cases. Only `threads*` ask for MPI_THREAD_MULTIPLE, which takes other paths. */
#include "cases.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"patterns", case_patterns},
    {"persistent", case_persistent},
    {"displaced-type", case_displaced_type},
    {"communicators", case_communicators},
    {"neighbours", case_neighbours},
    {"failed-wait", case_failed_wait},
    {"window", case_window},
    {"gaps-order", case_gaps_order},
    {"gaps-calls", case_gaps_calls},
    {"gaps-shapes", case_gaps_shapes},
    {"gaps-memory", case_gaps_memory},
    {"gaps-absent-sender", case_gaps_absent_sender},
    {"gaps-absent-buffered", case_gaps_absent_buffered},
    {"spawn", case_spawn},
    {"tag-limit", case_tag_limit},
    {"communicator-limit", case_communicator_limit},
    {"threads", case_threads},
    {"threads-freeing", case_threads_freeing},
    {"threads-reusing", case_threads_reusing},
    {"threads-calling-back", case_threads_calling_back},
    {"huge", case_huge},
    {"depth", case_depth},
};

static void case_run(const char *name)
{
    size_t i = 0;

    job.running_case = name;
    while (i < COUNT_OF(cases) && strcmp(cases[i].name, name) != 0)
        i++;
    REQUIRE(i < COUNT_OF(cases), "there is no such case");
    cases[i].run();
    MPI_Barrier(MPI_COMM_WORLD);
    if (job.rank == 0)
        printf("ok %s\n", name);
}

int main(int argc, char **argv)
{
    int wanted = MPI_THREAD_SINGLE;
    int provided;

    for (int i = 1; i < argc; i++) {
        if (strstr(argv[i], "threads"))
            wanted = MPI_THREAD_MULTIPLE;
    }
    MPI_Init_thread(&argc, &argv, wanted, &provided);
    job_init();
    REQUIRE(provided == wanted, "got thread level %d, not %d", provided, wanted);
    for (int i = 1; i < argc; i++)
        case_run(argv[i]);
    job_cleanup();
    MPI_Finalize();
    return 0;
}
