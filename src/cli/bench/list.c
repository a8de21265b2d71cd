/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire bench-list`: the operations on the tag list, timed at the uct_iface in one process. */
#include "base/clock.h"
#include "base/compiler.h"
#include "cli/bench/measure.h"
#include "cli/cli.h"
#include "cli/transport.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNTED_OPERATIONS 4096
#define UNPOSTED_TAG       UINT64_MAX
#define WAIT_SECONDS       10

struct receive {
    uct_tag_context_t context;
    uint64_t buffer;
};

static struct {
    struct tw_client transport;
    uct_ep_h self;
    struct receive *receives;
    int depth;
    void (*timed)(void); /* the phase that the row is about */
    int awaited;         /* cancellations and messages */
} list;

static void on_consumed(uct_tag_context_t *context TW_UNUSED)
{
    tw_cli_fail(EXIT_FAILURE, "a receive matched a message with another tag");
}

static void on_completed(uct_tag_context_t *context TW_UNUSED, uct_tag_t tag TW_UNUSED,
                         uint64_t immediate TW_UNUSED, size_t length TW_UNUSED,
                         void *data TW_UNUSED, ucs_status_t status)
{
    if (status != UCS_ERR_CANCELED)
        tw_cli_fail(EXIT_FAILURE, "a cancelled receive ended with: %s", ucs_status_string(status));
    list.awaited--;
}

static ucs_status_t on_unexpected(void *argument TW_UNUSED, void *data, size_t length,
                                  unsigned flags TW_UNUSED, uct_tag_t tag,
                                  uint64_t immediate TW_UNUSED, void **context TW_UNUSED)
{
    if (tag != UNPOSTED_TAG || length != sizeof(list.depth) ||
        memcmp(data, &list.depth, length) != 0)
        tw_cli_fail(EXIT_FAILURE, "a message arrived damaged");
    list.awaited--;
    return UCS_OK;
}

/* Waits until nothing is awaited and the iface is idle, so that completions are timed too. */
static void list_drain(void)
{
    uint64_t deadline = 0;

    for (unsigned turn = 1; uct_iface_progress(list.transport.iface) || list.awaited; turn++) {
        if (turn % 1024)
            continue;
        deadline = deadline ?: tw_now() + WAIT_SECONDS * TW_SECOND;
        if (tw_now() > deadline)
            tw_cli_fail(EXIT_FAILURE, "%d operations did not complete", list.awaited);
    }
}

static void receive_post(int index)
{
    struct receive *receive = &list.receives[index];
    const uct_iov_t iov = {&receive->buffer, sizeof(receive->buffer), .count = 1};

    receive->context.tag_consumed_cb = on_consumed;
    receive->context.completed_cb = on_completed;
    tw_cli_require_status(uct_iface_tag_recv_zcopy(list.transport.iface, index, UINT64_MAX, &iov, 1,
                                                   &receive->context),
                          "post a receive");
}

static void list_add(void)
{
    for (int i = 0; i < list.depth; i++)
        receive_post(i);
    list_drain();
}

/* A SYNC cannot be asked for. It follows an unexpected message that may have crossed an ADD. */
static void list_sync(void)
{
    for (int i = 0; i < list.depth; i++) {
        ucs_status_t status;

        receive_post(i);
        do {
            status =
                uct_ep_tag_eager_short(list.self, UNPOSTED_TAG, &list.depth, sizeof(list.depth));
            list.awaited += status == UCS_OK;
            list_drain();
        } while (status == UCS_ERR_NO_RESOURCE);
        tw_cli_require_status(status, "send a message");
    }
}

static void list_del(void)
{
    list.awaited += list.depth;
    for (int i = 0; i < list.depth; i++)
        tw_cli_require_status(
            uct_iface_tag_recv_cancel(list.transport.iface, &list.receives[i].context, false),
            "cancel a receive");
    list_drain();
}

/* Each iteration fills the list and empties it. */
static double sample_take(int iterations, bool thorough TW_UNUSED)
{
    void (*const phases[])(void) = {list.timed == list_sync ? list_sync : list_add, list_del};
    uint64_t elapsed = 0;

    for (int iteration = 0; iteration < iterations; iteration++) {
        for (size_t i = 0; i < TW_COUNT(phases); i++) {
            const uint64_t start = tw_now();

            phases[i]();
            if (phases[i] == list.timed)
                elapsed += tw_now() - start;
        }
    }
    return (double)elapsed / iterations / list.depth;
}

static void row_measure(struct tw_bench_meter meter, const char *row, bool once)
{
    char name[64];

    if (sscanf(row, TW_BENCH_ROW, name, &list.depth) != 2 || list.depth < 1)
        tw_cli_fail(TW_EXIT_USAGE, "`tagwire bench-list` is for `tagwire bench` to launch");
    tw_bench_turn_await(meter.turns, meter.leads, meter.progress);
    list.receives = calloc(list.depth, sizeof(*list.receives));
    tw_cli_require_memory(list.receives);
    list.timed = !strcmp(name, "list-add")   ? list_add
                 : !strcmp(name, "list-del") ? list_del
                                             : list_sync;
    meter.fixed_iterations = once ? (COUNTED_OPERATIONS + list.depth - 1) / list.depth : 0;
    tw_bench_measure(&meter);
    free(list.receives);
}

static void self_connect(void)
{
    uct_iface_attr_t attr;

    tw_cli_require_status(uct_iface_query(list.transport.iface, &attr), "query the iface");

    _Alignas(uint64_t) char device[attr.device_addr_len];
    _Alignas(uint64_t) char iface[attr.iface_addr_len];
    const uct_ep_params_t params = {
        .field_mask =
            UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR,
        .iface = list.transport.iface,
        .dev_addr = (void *)device,
        .iface_addr = (void *)iface,
    };

    tw_cli_require_status(uct_iface_get_device_address(params.iface, (void *)device),
                          "get the address");
    tw_cli_require_status(uct_iface_get_address(params.iface, (void *)iface), "get the address");
    tw_cli_require_status(uct_ep_create(&params, &list.self), "connect the iface to itself");
}

int tw_bench_list_main(int argc, char **argv)
{
    const struct tw_bench_mode mode = tw_bench_mode_parse(argc, argv);
    struct tw_bench_turns turns;
    const struct tw_bench_meter meter = {sample_take, .turns = mode.takes_turns ? &turns : NULL,
                                         .leads = true};

    tw_bench_turns_init(&turns, 0);
    tw_cli_transport_open(&list.transport,
                          &(uct_iface_params_t){.field_mask = UCT_IFACE_PARAM_FIELD_HW_TM_EAGER_CB,
                                                .eager_cb = on_unexpected});
    self_connect();
    for (char **row = mode.rows; *row; row++)
        row_measure(meter, *row, mode.once);
    tw_bench_turn_await(meter.turns, meter.leads, meter.progress);
    uct_ep_destroy(list.self);
    tw_client_close(&list.transport);
    return EXIT_SUCCESS;
}
