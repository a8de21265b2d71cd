/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds out which MPI an mpirun belongs to, and compiles the MPI program for it. */
#include "config.h"

#include "cli/bench/stack.h"

#include "cli/bench/job.h"
#include "cli/cli.h"
#include "cli/paths.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *program;

/* Links stay as they are: mpirun.mpich leads to a file whose name no longer tells the mpicc. */
static char *mpirun_find(const char *name)
{
    struct tw_bench_job job;
    char *path = NULL;

    tw_bench_job_open(&job, "command -v");
    tw_bench_job_add(&job, name);
    while (tw_bench_job_read(&job) && !path)
        path = tw_cli_format("%.*s", (int)strcspn(job.line, "\n"), job.line);
    if (tw_bench_job_close(&job, TW_BENCH_QUIET) || !path)
        tw_cli_fail(TW_EXIT_USAGE, "bad value '%s' for --mpirun: there is no such program", name);
    return path;
}

void tw_bench_stack_open(struct tw_bench_stack *stack, const char *mpirun)
{
    struct tw_bench_job job;
    bool is_open_mpi = false;

    *stack = (struct tw_bench_stack){.is_built = !mpirun};
    if (!mpirun) {
#ifdef TW_MPIRUN
        stack->mpirun = tw_cli_format("%s", TW_MPIRUN);
#endif
        return;
    }
    stack->mpirun = mpirun_find(mpirun);
    tw_bench_job_open(&job, "exec");
    tw_bench_job_add(&job, stack->mpirun);
    tw_bench_job_add(&job, "--version");
    while (tw_bench_job_read(&job)) {
        stack->is_mpich |= strstr(job.line, "HYDRA") != NULL;
        is_open_mpi |= strstr(job.line, "open-mpi.org") != NULL;
    }
    tw_bench_job_close(&job, TW_BENCH_QUIET);
    if (!stack->is_mpich && !is_open_mpi)
        tw_cli_fail(TW_EXIT_USAGE,
                    "bad value '%s' for --mpirun: its --version names neither Open MPI nor "
                    "MPICH's Hydra",
                    mpirun);
}

static void program_remove(void)
{
    unlink(program);
    *strrchr(program, '/') = '\0';
    rmdir(program);
}

/* DIR/mpirun.SUFFIX, or mpiexec, goes with DIR/mpicc.SUFFIX. */
static void program_compile(const char *mpirun)
{
    const char *name = basename(mpirun);
    const int dir_length = (int)(name - mpirun);
    const char *suffix = strchrnul(name, '.');
    char *mpicc =
        tw_cli_format("%.*smpicc%s", dir_length, mpirun, strcmp(suffix, ".hydra") ? suffix : "");
    char *run_path = tw_cli_format("-Wl,-rpath,%.*s../lib", dir_length, mpirun);
    char *source = tw_paths_program("tagwire-bench-mpi.c");
    char *directory = tw_cli_format("%s/tagwire-bench-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    struct tw_bench_job job;

    if (!mkdtemp(directory))
        tw_cli_fail(EXIT_FAILURE, "cannot make %s: %m", directory);
    program = tw_cli_format("%s/tagwire-bench-mpi", directory);
    atexit(program_remove);

    const char *const words[] = {mpicc,  "-O2", "-w",    "-D_GNU_SOURCE", "-pthread",
                                 source, "-o",  program, run_path,        NULL};

    tw_bench_job_open(&job, "exec");
    for (const char *const *word = words; *word; word++)
        tw_bench_job_add(&job, *word);
    if (tw_bench_job_close(&job, TW_BENCH_SHOW_FAILURE))
        tw_cli_fail(EXIT_FAILURE,
                    "%s cannot compile the benchmark; MPICH_CC or OMPI_CC names its compiler",
                    mpicc);
    free(directory);
    free(source);
    free(run_path);
    free(mpicc);
}

const char *tw_bench_stack_program(const struct tw_bench_stack *stack)
{
    if (!stack->mpirun)
        tw_cli_fail(EXIT_FAILURE, "this build found no Open MPI; name an MPI with --mpirun, or "
                                  "choose the workloads `ucp` and `list`");
    if (!program && stack->is_built)
        program = tw_paths_program("tagwire-bench-mpi");
    else if (!program)
        program_compile(stack->mpirun);
    return program;
}
