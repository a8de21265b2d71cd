/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Queues of a given depth for callgrind to count, matched in an order that makes UCP search.
 *
 *     cost MESSAGES (posted|unexpected|probed|cancelled[:PATTERN] DEPTH)...
 *
 * The receives have a partial mask, or a full one if a pattern of tags is named. With TW_SHARED
 * set, the worker is one that threads may share. With TW_STRAY, one message waits throughout.
 */
#include "base/compiler.h"
#include "loop.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 65536
#define STRIDE    40503 /* odd, so that it visits every number below a power of two */
#define STRAY_TAG UINT32_MAX
#define UCP_LISTS 1021 /* the modulus of its hash */

/* UCP's own. The stub's adds a jump for stub/pacing.c, which is no part of the front. */
static __typeof__(ucp_tag_send_nbx) *ucp_send;

enum kind {
    POSTED,
    UNEXPECTED,
    PROBED,
    CANCELLED,
};

enum pattern {
    PARTIAL,
    SPREAD,
    SAME,      /* one tag */
    COLLIDING, /* all in one of UCP's lists */
    FEW_LISTS,
    BEHIND_STRAY, /* in one list, but for the message that is sent first and received last */
};

static enum pattern pattern;
static unsigned last_number;
static const ucp_request_param_t with_request = {.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL};
static struct loop loop;
static void *requests[MAX_DEPTH];
static unsigned got[MAX_DEPTH];

static ucp_tag_t tag_of(unsigned number)
{
    switch (pattern) {
    case SAME:
        return 5;
    case COLLIDING:
        return number * UCP_LISTS;
    case FEW_LISTS:
        return number * UCP_LISTS + number % 7;
    case BEHIND_STRAY:
        return number * UCP_LISTS + (number == last_number);
    default:
        return number;
    }
}

static void post_all(unsigned depth, bool probes)
{
    const ucp_tag_t mask = pattern == PARTIAL ? UINT32_MAX : UINT64_MAX;

    for (unsigned i = 0; i < depth; i++) {
        const ucp_tag_t tag = tag_of(i);
        ucp_tag_recv_info_t info;

        requests[i] =
            probes ? ucp_tag_msg_recv_nbx(loop.worker, &got[i], sizeof(*got),
                                          ucp_tag_probe_nb(loop.worker, tag, mask, true, &info),
                                          &with_request)
                   : ucp_tag_recv_nbx(loop.worker, &got[i], sizeof(*got), tag, mask, &with_request);
    }
}

static void run_round(enum kind kind, unsigned depth)
{
    const bool posts_first = kind == POSTED || kind == CANCELLED;
    const unsigned first_sent = pattern == BEHIND_STRAY ? depth - 1 : 0;

    last_number = depth - 1;
    if (posts_first)
        post_all(depth, false);
    for (unsigned i = 0; i < depth; i++) {
        const unsigned number = (first_sent + i * STRIDE) % depth;

        if (kind == CANCELLED)
            ucp_request_cancel(loop.worker, requests[number]);
        else
            REQUIRE(!ucp_send(loop.ep, &number, sizeof(number), tag_of(number),
                              &(ucp_request_param_t){0}),
                    "a send did not complete at once; this test needs UCX_TLS=self");
        ucp_worker_progress(loop.worker);
    }
    if (!posts_first)
        post_all(depth, kind == PROBED);
    for (unsigned i = 0; i < depth; i++) {
        const ucs_status_t status = ucp_request_check_status(requests[i]);

        REQUIRE(kind == CANCELLED ? status == UCS_ERR_CANCELED : status == UCS_OK && got[i] == i,
                "receive %u of %u went wrong", i, depth);
        ucp_request_free(requests[i]);
    }
}

/* callgrind counts each call of this. */
void measure(enum kind kind, unsigned depth, long messages);
TW_NOINLINE void measure(enum kind kind, unsigned depth, long messages)
{
    for (long done = 0; done < messages; done += depth)
        run_round(kind, depth);
}

static const char *const kinds[] = {"posted", "unexpected", "probed", "cancelled", NULL};
static const char *const patterns[] = {"partial",   "spread",       "same", "colliding",
                                       "few-lists", "behind-stray", NULL};

static unsigned find_name(const char *const *names, const char *name)
{
    for (unsigned i = 0; names[i]; i++) {
        if (!strcmp(name, names[i]))
            return i;
    }
    loop_fail("no kind of queue or pattern of tags is called %s", name);
}

int main(int argc, char **argv)
{
    ucp_context_h context = loop_context_open(0, false);

    ucp_send = dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_tag_send_nbx");
    loop = loop_open(context, getenv("TW_SHARED") ? UCS_THREAD_MODE_MULTI : UCS_THREAD_MODE_SINGLE);
    if (getenv("TW_STRAY"))
        REQUIRE_OK(loop_wait(&loop, ucp_tag_send_nbx(loop.ep, NULL, 0, STRAY_TAG, &with_request)));
    for (int i = 2; i + 1 < argc; i += 2) {
        const unsigned depth = strtoul(argv[i + 1], NULL, 10);
        const enum kind kind = find_name(kinds, strsep(&argv[i], ":"));

        pattern = find_name(patterns, argv[i] ?: "partial");
        run_round(kind, depth);
        measure(kind, depth, strtol(argv[1], NULL, 10));
    }
    if (getenv("TW_STRAY"))
        REQUIRE_OK(loop_wait(
            &loop, ucp_tag_recv_nbx(loop.worker, NULL, 0, STRAY_TAG, UINT64_MAX, &with_request)));
    loop_close(&loop);
    loop_context_close(context, 0);
    return EXIT_SUCCESS;
}
