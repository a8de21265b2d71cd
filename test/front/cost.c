/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Queues of a given depth for callgrind to count, matched in an order that makes UCP search.
 *
 *     cost MESSAGES (posted|unexpected|probed|cancelled DEPTH)...
 */
#include "base/compiler.h"
#include "loop.h"

#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 65536
#define MASK      UINT32_MAX
#define STRIDE    40503 /* odd, so that it visits every tag below a power of two */

enum kind {
    POSTED,
    UNEXPECTED,
    PROBED,
    CANCELLED,
};

static const ucp_request_param_t with_request = {.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL};
static struct loop loop;
static void *requests[MAX_DEPTH];
static unsigned got[MAX_DEPTH];

static void post_all(unsigned depth, bool probes)
{
    for (unsigned tag = 0; tag < depth; tag++) {
        ucp_tag_recv_info_t info;

        requests[tag] =
            probes
                ? ucp_tag_msg_recv_nbx(loop.worker, &got[tag], sizeof(*got),
                                       ucp_tag_probe_nb(loop.worker, tag, MASK, true, &info),
                                       &with_request)
                : ucp_tag_recv_nbx(loop.worker, &got[tag], sizeof(*got), tag, MASK, &with_request);
    }
}

static void run_round(enum kind kind, unsigned depth)
{
    const bool posts_first = kind == POSTED || kind == CANCELLED;

    if (posts_first)
        post_all(depth, false);
    for (unsigned i = 0; i < depth; i++) {
        const unsigned tag = i * STRIDE % depth;

        if (kind == CANCELLED)
            ucp_request_cancel(loop.worker, requests[tag]);
        else
            REQUIRE(!ucp_tag_send_nbx(loop.ep, &tag, sizeof(tag), tag, &(ucp_request_param_t){0}),
                    "a send did not complete at once; this test needs UCX_TLS=self");
        ucp_worker_progress(loop.worker);
    }
    if (!posts_first)
        post_all(depth, kind == PROBED);
    for (unsigned tag = 0; tag < depth; tag++) {
        const ucs_status_t status = ucp_request_check_status(requests[tag]);

        REQUIRE(kind == CANCELLED ? status == UCS_ERR_CANCELED
                                  : status == UCS_OK && got[tag] == tag,
                "receive %u of %u went wrong", tag, depth);
        ucp_request_free(requests[tag]);
    }
}

/* callgrind counts each call of this. */
void measure(enum kind kind, unsigned depth, long messages);
TW_NOINLINE void measure(enum kind kind, unsigned depth, long messages)
{
    for (long done = 0; done < messages; done += depth)
        run_round(kind, depth);
}

static enum kind kind_named(const char *name)
{
    static const char *const names[] = {"posted", "unexpected", "probed", "cancelled"};

    for (size_t kind = 0; kind < TW_COUNT(names); kind++) {
        if (!strcmp(name, names[kind]))
            return kind;
    }
    loop_fail("no kind of queue is called %s", name);
}

int main(int argc, char **argv)
{
    ucp_context_h context = loop_context_open(0, false);

    loop = loop_open(context, UCS_THREAD_MODE_SINGLE);
    for (int i = 2; i + 1 < argc; i += 2) {
        const unsigned depth = strtoul(argv[i + 1], NULL, 10);

        run_round(kind_named(argv[i]), depth);
        measure(kind_named(argv[i]), depth, strtol(argv[1], NULL, 10));
    }
    loop_close(&loop);
    loop_context_close(context, 0);
    return EXIT_SUCCESS;
}
