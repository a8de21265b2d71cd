/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire check`: tries each feature of a device between two processes. */

#include "cli/check/features.h"
#include "cli/check/peer.h"
#include "cli/check/report.h"
#include "cli/check/rules.h"
#include "cli/cli.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: tagwire check [--device D] [--peer COMMAND] [--report FILE]\n"
    "Tries each feature of a device between two processes, with checked data. Prints a line\n"
    "for each, with the counter that shows where the work was done, and stops at the first\n"
    "that fails. UCX_TAGWIRE_* settings apply, on both hosts.\n\n"
    "  -d, --device D      a device that `tagwire info` lists (default: UCX_TAGWIRE_DEVICE,\n"
    "                      or auto)\n"
    "  -p, --peer COMMAND  put the sender on another host, where COMMAND runs a program, as\n"
    "                      'ssh node2' does; Tagwire must be at the same path there\n"
    "  -r, --report FILE   go on after a failure, and write a report to send to Tagwire's\n"
    "                      developers: versions, capabilities, how the NIC behaves, syndromes\n"
    "  -h, --help          print this text\n";

struct check {
    const char *launcher;
    const char *report_name;
    bool serves;
    FILE *report;
    struct tw_survey device;
    struct tw_check_peer peer;
};

static void parse_options(struct check *check, int argc, char **argv)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'}, {"peer", required_argument, NULL, 'p'},
        {"report", required_argument, NULL, 'r'}, {"serve", no_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},         {0}};

    for (int option; (option = getopt_long(argc, argv, ":d:p:r:h", options, NULL)) != -1;) {
        if (option == 'd') {
            setenv("UCX_TAGWIRE_DEVICE", optarg, true);
        } else if (option == 'p') {
            check->launcher = optarg;
        } else if (option == 'r') {
            check->report_name = optarg;
        } else if (option == 's') {
            check->serves = true;
        } else if (option == 'h') {
            fputs(help, stdout);
            exit(EXIT_SUCCESS);
        } else {
            tw_cli_fail_option(option, argv, "--device D, --peer COMMAND, --report FILE, --help");
        }
    }
    if (optind < argc)
        tw_cli_fail(TW_EXIT_USAGE, "check takes no argument, and got '%s'; try --device %s",
                    argv[optind], argv[optind]);
}

/* Prints to the screen and the report. That is flushed, in case the NIC stops the host. */
__attribute__((format(printf, 2, 3))) static void say(const struct check *check, const char *format,
                                                      ...)
{
    FILE *streams[] = {stdout, check->report};
    va_list arguments;

    for (size_t i = 0; i < 2 && streams[i]; i++) {
        va_start(arguments, format);
        vfprintf(streams[i], format, arguments);
        va_end(arguments);
        fflush(streams[i]);
    }
}

static void say_line(const struct check *check, const char *start, const char *text)
{
    say(check, "%s%.*s\n", start, (int)strcspn(text, "\n"), text);
}

static void run(struct check *check, const struct tw_trial *trial, struct tw_outcome *outcome)
{
    if (check->launcher)
        tw_check_peer_run(&check->peer, trial, &check->device, outcome);
    else
        tw_trial_run(trial, &check->device, outcome);
    tw_report_note_syndromes(outcome->output);
}

static bool try_features(struct check *check)
{
    unsigned counts[TW_FAILED + 1] = {0};
    struct tw_outcome outcome;

    say(check, "Checking %s%s\n", check->device.name, check->launcher ? " between two hosts" : "");
    for (const struct tw_trial *feature = tw_features; feature->name; feature++) {
        say(check, "  %-42s", feature->name);
        run(check, feature, &outcome);
        counts[outcome.verdict]++;
        if (outcome.verdict == TW_SKIPPED)
            say_line(check, "skipped: ", outcome.output);
        else if (outcome.verdict == TW_PASSED)
            say_line(check, "ok  ", outcome.remark);
        else
            say(check, "FAILED  %s\n%s", outcome.remark, outcome.output);
        if (counts[TW_FAILED] && !check->report)
            return false;
    }
    say(check, "%s: %u passed, %u skipped", check->device.name, counts[TW_PASSED],
        counts[TW_SKIPPED]);
    if (counts[TW_FAILED])
        say(check, ", %u FAILED", counts[TW_FAILED]);
    say(check, "\n");
    return !counts[TW_FAILED];
}

static void observe_rules(struct check *check)
{
    struct tw_outcome outcome;

    say(check, "\nInferred rules\n");
    for (const struct tw_trial *rule = tw_rules; rule->name; rule++) {
        say(check, "  %s ", rule->name);
        run(check, rule, &outcome);

        const char *answer = strstr(outcome.output, TW_OBSERVED);

        if (answer)
            say_line(check, "", answer + strlen(TW_OBSERVED));
        else if (outcome.verdict == TW_SKIPPED)
            say_line(check, "not asked: ", outcome.output);
        else
            say(check, "FAILED  %s\n%s", outcome.remark, outcome.output);
    }
}

/* A report tells of the hosts even if the device does not open. */
static void open_hosts(struct check *check)
{
    struct tw_error error;

    if (check->report_name) {
        if (!(check->report = fopen(check->report_name, "we")))
            tw_cli_fail(EXIT_FAILURE, "cannot write %s: %m", check->report_name);

        char *description = tw_report_describe_host();

        say(check, "This host\n%s\n", description);
        free(description);
    }
    if (tw_survey_take(&check->device, NULL, NULL, &error))
        tw_cli_fail(EXIT_FAILURE, "%s", error.text);
    if (check->launcher)
        tw_check_peer_start(&check->peer, check->launcher);
    if (check->launcher && check->report)
        say(check, "The other host\n%s\n", check->peer.description);
}

int tw_check_main(int argc, char **argv)
{
    struct check check = {0};

    parse_options(&check, argc, argv);
    if (check.report_name || check.serves)
        tw_report_show_syndromes();
    if (check.serves)
        return tw_check_serve();
    open_hosts(&check);

    const bool has_passed = try_features(&check);

    if (check.report) {
        observe_rules(&check);
        say(&check, "\nSyndromes\n%s", *tw_report_syndromes() ? tw_report_syndromes() : "  none\n");
        if (ferror(check.report) | fclose(check.report))
            tw_cli_fail(EXIT_FAILURE, "cannot write %s: %m", check.report_name);
    }
    if (check.launcher)
        tw_check_peer_stop(&check.peer);
    return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
