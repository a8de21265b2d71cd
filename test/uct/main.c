/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs the features of `tagwire check` under several settings, and the cases in this directory,
 * on every software device. An argument is a pattern for the tests' names, such as '*rndv*'.
 */

#include "cases.h"
#include "cli/check/features.h"
#include "cli/cli.h"
#include "test/faults/cases.h"
#include "uct/plugin.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define MAX_TESTS 512

static const struct tw_case *const case_tables[] = {
    tw_matching_cases, tw_pending_cases, tw_flush_cases,   tw_limit_cases,
    tw_key_cases,      tw_death_cases,   tw_address_cases, tw_setting_cases,
    tw_flood_cases,    tw_killed_cases,  tw_overrun_cases, tw_stranger_cases,
};

static const struct variant {
    const char *settings;
    bool sleeps;
} variants[] = {
    {0},
    {.settings = "CROSS_MEMORY=n"},
    {.settings = "NUM_DCI=1;WINDOW=1;TM_LIST_SIZE=1"},
    {.sleeps = true},
    {.settings = "CROSS_MEMORY=n", .sleeps = true},
};

struct group {
    struct tw_survey device;
    struct CMUnitTest tests[MAX_TESTS];
    struct tw_case cases[MAX_TESTS];
    size_t count;
};

static struct group group;

static void run_case(void **state)
{
    const struct tw_case *test = *state;
    struct tw_survey device = group.device;
    struct tw_outcome outcome;

    if (test->trial.settings && strstr(test->trial.settings, "CROSS_MEMORY=n"))
        device.cross_memory = false;
    tw_trial_run(&test->trial, &device, &outcome);
    if (outcome.verdict == TW_SKIPPED) {
        print_message("%s", outcome.output);
        skip();
    }

    bool complained = strstr(outcome.output, "UCX  ERROR") || strstr(outcome.output, "UCX  WARN");
    bool printed_right = test->prints ? strstr(outcome.output, test->prints) != NULL : !complained;

    if (outcome.verdict != (test->fails_to_open ? TW_FAILED : TW_PASSED) || !printed_right) {
        fputs(outcome.output, stderr);
        fail_msg("%s", printed_right ? outcome.remark : "the output is not as expected");
    }
}

static void add_case(struct tw_case test)
{
    const struct tw_trial *trial = &test.trial;

    if (group.count == MAX_TESTS)
        tw_cli_fail(EXIT_FAILURE, "more than %d tests", MAX_TESTS);
    group.cases[group.count] = test;
    group.tests[group.count] = (struct CMUnitTest){
        .name = tw_cli_format("%s: %s%s%s%s", group.device.name, trial->name,
                              trial->settings ? ", " : "", trial->settings ? trial->settings : "",
                              trial->sleeps ? ", sleeping" : ""),
        .test_func = run_case,
        .initial_state = &group.cases[group.count],
    };
    group.count++;
}

/* A feature that has settings of its own keeps them. */
static void add_feature(const struct tw_trial *feature, const struct variant *variant)
{
    struct tw_case test = {.trial = *feature};

    if (feature->settings && variant->settings)
        return;
    if (variant->settings)
        test.trial.settings = variant->settings;
    test.trial.sleeps = variant->sleeps;
    add_case(test);
}

static void test_device(const char *name, void *failures)
{
    struct tw_error error;

    if (!tw_cli_starts_with(name, "soft-"))
        return;
    if (tw_survey_take(&group.device, name, NULL, &error))
        tw_cli_fail(EXIT_FAILURE, "%s", error.text);
    group.count = 0;
    for (size_t i = 0; i < TW_COUNT(variants); i++) {
        for (const struct tw_trial *feature = tw_features; feature->name; feature++)
            add_feature(feature, &variants[i]);
    }
    for (size_t i = 0; i < TW_COUNT(case_tables); i++) {
        for (const struct tw_case *test = case_tables[i]; test->trial.name; test++)
            add_case(*test);
    }
    *(int *)failures += _cmocka_run_group_tests(name, group.tests, group.count, NULL, NULL);
    for (size_t i = 0; i < group.count; i++)
        free((char *)group.tests[i].name);
}

/* With cmocka's handlers, a rank that crashed would go on to run the remaining tests. */
static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
static struct sigaction crash_handlers[TW_COUNT(crashes)];

static void restore_crash_handlers(void)
{
    for (size_t i = 0; i < TW_COUNT(crashes); i++)
        sigaction(crashes[i], &crash_handlers[i], NULL);
}

int main(int argc, char **argv)
{
    int failures = 0;

    for (size_t i = 0; i < TW_COUNT(crashes); i++)
        sigaction(crashes[i], NULL, &crash_handlers[i]);
    pthread_atfork(NULL, NULL, restore_crash_handlers);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);

    tw_plugin_register();
    tw_plugin_register(); /* must do no harm */
    tw_device_list(test_device, &failures);
    if (group.count == 0)
        tw_cli_fail(EXIT_FAILURE, "there is no software device");
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
