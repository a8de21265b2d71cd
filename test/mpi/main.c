/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the named MPI test cases, and prints what the transport's counters should show. */
#include "batch.h"
#include "cases.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct test_case {
    const char *group;
    const char *name;
    void (*run)(void);
    bool chosen;
    bool omitted;
} cases[] = {
    {.group = "semantics", .name = "sizes", .run = case_sizes},
    {.group = "semantics", .name = "order", .run = case_order},
    {.group = "semantics", .name = "many-to-one", .run = case_many_to_one},
    {.group = "semantics", .name = "synchronous", .run = case_synchronous},
    {.group = "semantics", .name = "send-modes", .run = case_send_modes},
    {.group = "semantics", .name = "probe", .run = case_probe},
    {.group = "semantics", .name = "matched-probe", .run = case_matched_probe},
    {.group = "semantics", .name = "cancel", .run = case_cancel},
    {.group = "semantics", .name = "cancel-race", .run = case_cancel_race},
    {.group = "semantics", .name = "strided", .run = case_strided},
    {.group = "semantics", .name = "buffer-reuse", .run = case_buffer_reuse},
    {.group = "semantics", .name = "self", .run = case_self},
    {.group = "semantics", .name = "abandoned", .run = case_abandoned},
    {.group = "semantics", .name = "collectives", .run = case_collectives},
    {.group = "semantics", .name = "truncate", .run = case_truncate},
    {.group = "semantics", .name = "truncate-synchronous", .run = case_truncate_synchronous},
    /* The flood comes first, so that the others prove offload after the 16-bit counts wrap. */
    {.group = "offload", .name = "unexpected-flood", .run = case_unexpected_flood},
    {.group = "offload", .name = "preposted", .run = case_preposted},
    {.group = "offload", .name = "overflow", .run = case_overflow},
    {.group = "offload", .name = "large", .run = case_large},
    {.group = "offload", .name = "overlap", .run = case_overlap},
};

static _Noreturn void usage_exit(const char *bad_word)
{
    fprintf(stderr,
            "mpi-tests: cannot use '%s'\n"
            "usage: mpi-tests [--seed N] [--list-size N] [--threshold BYTES] [--any-source]\n"
            "                 [--omit CASE]... GROUP|CASE...\n",
            bad_word);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        fprintf(stderr, "  %-10s %s\n", cases[i].group, cases[i].name);
    exit(2);
}

static size_t number_parse(const char *text)
{
    char *end;
    size_t number = strtoull(text, &end, 0);

    if (end == text || *end || *text == '-')
        usage_exit(text);
    return number;
}

static void cases_mark(const char *word, bool omit)
{
    bool known = false;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (strcmp(word, cases[i].name) == 0 || strcmp(word, cases[i].group) == 0) {
            *(omit ? &cases[i].omitted : &cases[i].chosen) = true;
            known = true;
        }
    }
    if (!known)
        usage_exit(word);
}

static void options_parse(int argc, char **argv)
{
    static const struct option options[] = {
        {"seed", required_argument, NULL, 's'},      {"list-size", required_argument, NULL, 'l'},
        {"threshold", required_argument, NULL, 't'}, {"any-source", no_argument, NULL, 'a'},
        {"omit", required_argument, NULL, 'o'},      {0}};
    int option;

    while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
        if (option == 's')
            job.seed = number_parse(optarg);
        else if (option == 'l')
            job.list_size = number_parse(optarg);
        else if (option == 't')
            job.threshold = number_parse(optarg);
        else if (option == 'a')
            job.any_source = true;
        else if (option == 'o')
            cases_mark(optarg, true);
        else
            usage_exit(argv[optind - 1]);
    }
    if (optind == argc)
        usage_exit("");
    for (int i = optind; i < argc; i++)
        cases_mark(argv[i], false);
}

static void case_run(const struct test_case *test)
{
    double start = MPI_Wtime();

    job.running_case = test->name;
    if (job.rank == 0)
        printf("start %s\n", test->name);
    test->run();
    job_barrier();
    if (job.rank == 0)
        printf("ok %s %.3f s\n", test->name, MPI_Wtime() - start);
}

static void expected_print(void)
{
    uint64_t own[] = {expected.listed, expected.overflowed, expected.rendezvous,
                      expected.unexpected};
    uint64_t sum[COUNT_OF(own)];

    MPI_Reduce(own, sum, COUNT_OF(own), MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (job.rank == 0)
        printf("passed: listed=%zu overflowed=%zu rendezvous=%zu unexpected=%zu\n", (size_t)sum[0],
               (size_t)sum[1], (size_t)sum[2], (size_t)sum[3]);
}

int main(int argc, char **argv)
{
    options_parse(argc, argv);
    MPI_Init(&argc, &argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    job_init();
    batch_warm_up();
    job_barrier();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (cases[i].chosen && !cases[i].omitted)
            case_run(&cases[i]);
    }
    expected_print();
    job_cleanup();
    MPI_Finalize();
    return 0;
}
