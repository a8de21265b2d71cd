/* SPDX-License-Identifier: BSD-3-Clause */
/* Adds up a job's lines of counters, and says in words what Tagwire did for it. */
#include "config.h"

#include "cli/summary.h"

#include "base/compiler.h"
#include "cli/cli.h"
#include "front/front.h"
#include "stub/notice.h"
#include "uct/neighbours.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define START "tagwire summary: "

/* A cause that holds back fewer receives than this is not worth acting on. */
#define NOTABLE_PERCENT 10

#ifdef TW_MTL_MISSING
#define HAS_MTL false
#else
#define HAS_MTL true
#endif

struct cause {
    uint64_t receives;
    const char *text;
    const char *advice; /* NULL where nothing is known to help */
};

static void read_word(const char *line, const char *key, char *word, size_t size)
{
    const char *start = strstr(line, key);

    if (start) {
        start += strlen(key);
        snprintf(word, size, "%.*s", (int)strcspn(start, " \r"), start);
    }
}

static void add_route_counters(struct tw_front_counters *sums, const char *line)
{
    for (const struct tw_counter_key *key = tw_front_counter_keys; key->name; key++) {
        uint64_t *sum = (uint64_t *)((char *)sums + key->offset);
        const uint64_t value = tw_cli_sum_counter(key->name, line);

        *sum = key->is_maximum ? tw_max(*sum, value) : *sum + value;
    }
}

void tw_summary_add_line(struct tw_summary *summary, const char *line)
{
    char host[sizeof(summary->first_host)] = "";

    summary->is_explained |=
        strstr(line, "tagwire: " TW_NOTICE_WITHOUT) || strstr(line, "tagwire: " TW_NOTICE_IDLE);
    /* A launcher may put the rank's number in front of each line. */
    if (!(line = strstr(line, "tagwire: device=")))
        return;
    summary->nic_matched += tw_cli_sum_counter("nic_matched", line);
    summary->host_matched += tw_cli_sum_counter("host_matched", line);
    summary->unexpected += tw_cli_sum_counter("unexpected", line);
    summary->rndv_offloaded += tw_cli_sum_counter("rndv_offloaded", line);
    summary->untagged += tw_cli_sum_counter("am", line) + tw_cli_sum_counter("put", line) +
                         tw_cli_sum_counter("get", line) + tw_cli_sum_counter("atomic", line);
    if (strstr(line, TW_NEIGHBOURS_COUNTERS))
        return;
    summary->lines++;
    if (!tw_cli_starts_with(line, "tagwire: device=none ")) {
        summary->lines_with_device++;
        read_word(line, " device=", summary->device, sizeof(summary->device));
    }
    read_word(line, " route=", summary->route, sizeof(summary->route));
    read_word(line, " host=", host, sizeof(host));
    if (!summary->first_host[0])
        memcpy(summary->first_host, host, sizeof(host));
    summary->lines_of_first_host += !strcmp(host, summary->first_host);
    summary->has_several_hosts |= host[0] && strcmp(host, summary->first_host) != 0;
    summary->is_open_mpi |= strstr(line, " mpi=openmpi") != NULL;

    add_route_counters(&summary->route_counters, line);
}

/* Rounded, but 0 and 100 stand only for none and all. */
static unsigned percent(uint64_t part, uint64_t whole)
{
    if (part == 0 || part >= whole)
        return part ? 100 : 0;
    return tw_min(tw_max((100 * part + whole / 2) / whole, 1), 99);
}

static uint64_t count_messages(const struct tw_summary *summary)
{
    return summary->nic_matched + summary->host_matched + summary->unexpected;
}

static bool is_via_mtl(const struct tw_summary *summary)
{
    return !strcmp(summary->route, "mtl");
}

static bool has_hosts_out_of_reach(const struct tw_summary *summary)
{
    return summary->has_several_hosts && tw_cli_starts_with(summary->device, "soft-");
}

/* Whether ranks of one host went past a real NIC. The first host stands for all. */
static bool has_neighbours(const struct tw_summary *summary)
{
    return !tw_cli_starts_with(summary->device, "soft-") &&
           tw_neighbours_need_shared_memory(summary->lines_of_first_host == 1,
                                            !summary->has_several_hosts);
}

static void print_bytes(FILE *out, uint64_t bytes)
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
    size_t unit = 0;

    for (; bytes >= 10000 && unit < TW_COUNT(units) - 1; unit++)
        bytes = (bytes + 500) / 1000;
    fprintf(out, "%" PRIu64 " %s", bytes, units[unit]);
}

static void print_calls(FILE *out, const struct tw_summary *summary)
{
    const struct tw_front_counters *sums = &summary->route_counters;

    fprintf(out, START "%u %s on %s%s: %" PRIu64 " receives of ", summary->lines,
            summary->lines == 1 ? "process" : "processes",
            summary->lines_with_device ? summary->device : "UCX's own transports",
            is_via_mtl(summary) ? " through the MTL" : "", sums->receives);
    print_bytes(out, sums->bytes);
    fprintf(out, ", %u%% with a wildcard. Probes were %u%% of the calls that match.\n",
            percent(sums->wildcards, sums->receives),
            percent(sums->probes, sums->probes + sums->receives - sums->probed));
}

static void print_queues(FILE *out, const struct tw_front_counters *sums)
{
    fprintf(out,
            START "The deepest queues held %" PRIu64 " posted and %" PRIu64 " unexpected. %s\n",
            sums->posted_max, sums->unexpected_max,
            tw_max(sums->posted_max, sums->unexpected_max) > TW_FRONT_DEFAULT_DEPTH
                ? "Tagwire matches such deep queues in constant time."
                : "That is shallow, so faster matching gains little.");
}

/* The messages that a transport of UCX's own brought. */
static struct cause find_other_transport(const struct tw_summary *summary)
{
    const uint64_t receives = summary->route_counters.receives;
    const uint64_t elsewhere = receives - tw_min(count_messages(summary), receives);
    const char *tls = getenv("UCX_TLS") ?: "all";

    if (has_hosts_out_of_reach(summary))
        return (struct cause){elsewhere, "the sender was on another host, beyond a software NIC",
                              NULL};
    if (!is_via_mtl(summary) && tls[0] != '^' && strchr(tls, ','))
        return (struct cause){elsewhere, "UCX preferred another transport that UCX_TLS lists",
                              "Unset UCX_TLS to put them on Tagwire."};
    if (!is_via_mtl(summary) && has_neighbours(summary))
        return (struct cause){elsewhere, "the sender was on the same host, and used shared memory",
                              NULL};
    return (struct cause){elsewhere, "no tagged message came for them through Tagwire", NULL};
}

/* The MTL offloads any size, and receives from any source unless the rank has neighbours. */
static const char *advise_mtl(const struct tw_summary *summary)
{
    if (summary->route_counters.any_source && has_neighbours(summary))
        return NULL;
    return HAS_MTL && summary->is_open_mpi && !is_via_mtl(summary) &&
                   !has_hosts_out_of_reach(summary)
               ? "`tagwire run --via mtl` would offload them."
               : NULL;
}

static void print_cause(FILE *out, const struct tw_summary *summary, struct cause cause)
{
    const unsigned share = percent(cause.receives, summary->route_counters.receives);

    if (share >= NOTABLE_PERCENT)
        fprintf(out, START "%u%% were not offloaded because %s.%s%s\n", share, cause.text,
                cause.advice ? " " : "", cause.advice ?: "");
}

/* Prints the largest cause, and if no setting changes that, the largest that one does change. */
static void print_causes(FILE *out, const struct tw_summary *summary)
{
    const struct tw_front_counters *sums = &summary->route_counters;
    const struct cause elsewhere = find_other_transport(summary);
    const bool only_small_ones_block = sums->small >= tw_max(sums->unknown_sender, 1) &&
                                       !sums->any_source && !sums->not_contiguous;
    const char *lower_threshold = "UCX_TM_THRESH=0 would offload them.";
    const struct cause causes[] = {
        {sums->small, "the buffer was smaller than UCX_TM_THRESH", lower_threshold},
        {sums->offload_off, "UCX_TM_THRESH is inf, as it always is beside a GPU before UCX 1.16",
         NULL},
        {sums->any_source,
         is_via_mtl(summary) ? "a receive from any source may be for either of two NICs"
                             : "UCP offloads no receive from any source",
         advise_mtl(summary)},
        {sums->not_contiguous, "the buffer was not contiguous", NULL},
        {sums->behind, "an earlier receive, which was not offloaded, had to match first",
         only_small_ones_block  ? lower_threshold
         : sums->not_contiguous ? NULL
                                : advise_mtl(summary)},
        {sums->unknown_sender, "UCP did not know yet that the sender uses Tagwire", NULL},
        {sums->held, "the queue was deep, so Tagwire's index matched them", NULL},
        {sums->probed, "a matched probe had taken the message", NULL},
        {sums->late, "the message was there before the receive", NULL},
    };
    struct cause largest = {0}, largest_with_advice = {0};

    /* Those receives count under some other cause too, whose advice would not help them. */
    if (percent(elsewhere.receives, sums->receives) >= 50) {
        print_cause(out, summary, elsewhere);
        return;
    }
    for (size_t i = 0; i < TW_COUNT(causes); i++) {
        if (causes[i].receives > largest.receives)
            largest = causes[i];
        if (causes[i].advice && causes[i].receives > largest_with_advice.receives)
            largest_with_advice = causes[i];
    }
    print_cause(out, summary, largest);
    if (!largest.advice)
        print_cause(out, summary, largest_with_advice);
}

static void print_offload(FILE *out, const struct tw_summary *summary)
{
    const uint64_t total = tw_max(summary->route_counters.receives, count_messages(summary));

    fprintf(out, START "%u%% of the receives were offloaded",
            percent(summary->nic_matched + summary->host_matched, total));
    if (summary->host_matched)
        fprintf(out, ": the NIC matched %u%%, and the host %u%%",
                percent(summary->nic_matched, total), percent(summary->host_matched, total));
    if (summary->rndv_offloaded)
        fprintf(out, ". The NIC fetched %" PRIu64 " large messages by itself",
                summary->rndv_offloaded);
    fputs(".\n", out);
}

static void print_job(FILE *out, const struct tw_summary *summary)
{
    const bool has_receives = summary->route_counters.receives > 0;

    if (has_receives) {
        print_calls(out, summary);
        print_queues(out, &summary->route_counters);
    }
    if (summary->lines_with_device == 0) {
        if (!has_receives && !summary->is_explained)
            fputs(START "The job made no tagged receive, so Tagwire had nothing to match.\n", out);
    } else if (count_messages(summary) > 0) {
        print_offload(out, summary);
    } else if (summary->untagged > 0) {
        fprintf(out,
                START "Tagwire carried %" PRIu64 " active messages and one-sided operations, "
                      "but no tagged message to this job.\n",
                summary->untagged);
    } else if (!summary->is_explained) {
        fputs(START "No traffic reached this job through Tagwire.\n", out);
    }
    if (has_receives && summary->lines_with_device > 0)
        print_causes(out, summary);
}

char *tw_summary_format(const struct tw_summary *summary, bool job_succeeded)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    tw_cli_require_memory(out);
    if (summary->lines > 0)
        print_job(out, summary);
    else if (job_succeeded && !summary->is_explained)
        fputs(START "No counters came. The job did not use Tagwire, ended without MPI_Finalize, "
                    "or sent its standard error elsewhere.\n",
              out);
    tw_cli_require_memory(fclose(out) == 0);
    return text;
}
