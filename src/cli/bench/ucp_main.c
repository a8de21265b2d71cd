/* SPDX-License-Identifier: BSD-3-Clause */
/* The UCP program of `tagwire bench`: UCP's own calls between two processes, with no MPI. */
#include "base/clock.h"
#include "base/compiler.h"
#include "cli/bench/payload.h"
#include "cli/bench/ucp_pair.h"
#include "cli/cli.h"
#include "cli/transport.h"

#define POLLING_FEATURES                                                                           \
    (UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM | UCP_FEATURE_RMA | UCP_FEATURE_AMO64)
#define SLEEPING_FEATURES (UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP)
#define DATA_OFFSET       64 /* the target's memory starts with a counter for the atomics */

/*
 * Either a round trip of `send` and `receive`, or the leader's `access` to the follower's memory.
 */
struct workload {
    const char *name;
    ucs_status_ptr_t (*send)(void);
    ucs_status_ptr_t (*receive)(void);
    bool sleeps;
    void (*access)(void);
    bool allocated; /* UCP allocates the memory, instead of registering the program's */
};

static struct {
    const struct workload *workload;
    int length;
    uint8_t *out, *in;
    uint64_t iteration;
    bool thorough;
    bool am_arrived;
    ucs_status_ptr_t am_request;
    uint8_t *own_memory;
    ucp_mem_h memory;
    uint64_t remote;
    ucp_rkey_h key;
} row;

static struct tw_bench_pair *const pair = &tw_bench_pair;
static const ucp_request_param_t defaults;

static void require_intact(bool is_intact)
{
    if (!is_intact)
        tw_cli_fail(EXIT_FAILURE, "%s: data arrived damaged", row.workload->name);
}

static void out_write(void)
{
    tw_bench_payload_write(row.out, row.length,
                           tw_bench_payload_stamp(row.iteration, 0, pair->self),
                           tw_bench_payload_step(row.thorough));
}

static void in_read(uint64_t stamp)
{
    require_intact(
        tw_bench_payload_is_intact(row.in, row.length, stamp, tw_bench_payload_step(row.thorough)));
}

static ucs_status_ptr_t tag_send(void)
{
    return ucp_tag_send_nbx(pair->peer, row.out, row.length, 0, &defaults);
}

static ucs_status_ptr_t tag_receive(void)
{
    return ucp_tag_recv_nbx(pair->worker, row.in, row.length, 0, UINT64_MAX, &defaults);
}

static ucs_status_ptr_t stream_send(void)
{
    return ucp_stream_send_nbx(pair->peer, row.out, row.length, &defaults);
}

static ucs_status_ptr_t stream_receive(void)
{
    static const ucp_request_param_t whole = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                              .flags = UCP_STREAM_RECV_FLAG_WAITALL};
    static size_t length;

    /* A stream carries no empty messages. */
    return row.length ? ucp_stream_recv_nbx(pair->peer, row.in, row.length, &length, &whole) : NULL;
}

static ucs_status_t on_am(void *argument TW_UNUSED, const void *header TW_UNUSED,
                          size_t header_length TW_UNUSED, void *data, size_t length,
                          const ucp_am_recv_param_t *param)
{
    require_intact(length == (size_t)row.length);
    row.am_arrived = true;
    row.am_request = NULL;
    if (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)
        row.am_request = ucp_am_recv_data_nbx(pair->worker, data, row.in, length, &defaults);
    else if (length)
        memcpy(row.in, data, length);
    return UCS_OK;
}

static ucs_status_ptr_t am_send(void)
{
    return ucp_am_send_nbx(pair->peer, 0, NULL, 0, row.out, row.length, &defaults);
}

static ucs_status_ptr_t am_receive(void)
{
    while (!row.am_arrived)
        ucp_worker_progress(pair->worker);
    row.am_arrived = false;
    return row.am_request;
}

static void round_trip(void)
{
    for (int sender = 0; sender < 2; sender++) {
        if (sender == pair->self) {
            out_write();
            tw_bench_pair_finish(row.workload->send(), "send");
        } else {
            tw_bench_pair_finish(row.workload->receive(), "receive");
            in_read(tw_bench_payload_stamp(row.iteration, 0, sender));
        }
    }
}

static void fetch(void)
{
    tw_bench_pair_finish(
        ucp_get_nbx(pair->peer, row.in, row.length, row.remote + DATA_OFFSET, row.key, &defaults),
        "get");
}

static void get(void)
{
    fetch();
    in_read(0);
}

static void put(void)
{
    out_write();
    tw_bench_pair_finish(
        ucp_put_nbx(pair->peer, row.out, row.length, row.remote + DATA_OFFSET, row.key, &defaults),
        "put");
    tw_bench_pair_finish(ucp_ep_flush_nbx(pair->peer, &defaults), "flush");
    if (row.thorough) {
        fetch();
        in_read(tw_bench_payload_stamp(row.iteration, 0, pair->self));
    }
}

static void atomic(void)
{
    static uint64_t one = 1, before;
    static const ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE |
                                                              UCP_OP_ATTR_FIELD_REPLY_BUFFER,
                                              .datatype = ucp_dt_make_contig(sizeof(one)),
                                              .reply_buffer = &before};

    tw_bench_pair_finish(
        ucp_atomic_op_nbx(pair->peer, UCP_ATOMIC_OP_ADD, &one, 1, row.remote, row.key, &param),
        "add");
    require_intact(before + 1 == row.iteration);
}

static const struct workload workloads[] = {
    {"ucp-tag", tag_send, .receive = tag_receive},
    {"ucp-am", am_send, .receive = am_receive},
    {"ucp-stream", stream_send, .receive = stream_receive},
    {"ucp-wakeup", tag_send, .receive = tag_receive, .sleeps = true},
    {"ucp-put", .access = put},
    {"ucp-get", .access = get},
    {"ucp-atomic", .access = atomic},
    {"ucp-put-allocated", .access = put, .allocated = true},
    {"ucp-get-allocated", .access = get, .allocated = true},
    {"ucp-atomic-allocated", .access = atomic, .allocated = true},
};

static double sample_take(int iterations, bool thorough)
{
    const uint64_t start = tw_now();

    row.thorough = thorough;
    for (int i = 0; i < iterations; i++) {
        row.iteration++;
        if (!row.workload->access)
            round_trip();
        else if (pair->self == 0)
            row.workload->access();
    }
    return (double)(tw_now() - start) / iterations / (row.workload->access ? 1 : 2);
}

static uint8_t *buffer_allocate(size_t size)
{
    uint8_t *buffer = tw_bench_payload_allocate(size);

    tw_cli_require_memory(buffer);
    return buffer;
}

static void memory_open(void)
{
    const size_t size = (size_t)DATA_OFFSET + row.length;
    ucp_mem_attr_t attr = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    void *key;
    size_t key_length;

    row.own_memory = row.workload->allocated ? NULL : buffer_allocate(size);

    const ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                       UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                       UCP_MEM_MAP_PARAM_FIELD_FLAGS,
                                         .address = row.own_memory,
                                         .length = size,
                                         .flags = row.own_memory ? 0 : UCP_MEM_MAP_ALLOCATE};

    tw_cli_require_status(ucp_mem_map(pair->context, &params, &row.memory), "map memory");
    tw_cli_require_status(ucp_mem_query(row.memory, &attr), "query memory");
    memset(attr.address, 0, DATA_OFFSET);
    tw_bench_payload_write((uint8_t *)attr.address + DATA_OFFSET, row.length, 0,
                           tw_bench_payload_step(true));
    memcpy(&row.remote, tw_bench_pair_swap(&attr.address, sizeof(row.remote)), sizeof(row.remote));
    tw_cli_require_status(ucp_rkey_pack(pair->context, row.memory, &key, &key_length),
                          "pack a key");
    tw_cli_require_status(
        ucp_ep_rkey_unpack(pair->peer, tw_bench_pair_swap(key, key_length), &row.key),
        "unpack a key");
    ucp_rkey_buffer_release(key);
}

static void memory_close(void)
{
    ucp_rkey_destroy(row.key);
    tw_bench_pair_agree(0);
    tw_cli_require_status(ucp_mem_unmap(pair->context, row.memory), "unmap memory");
    free(row.own_memory);
}

static void row_parse(const char *text)
{
    char name[64];

    memset(&row, 0, sizeof(row));
    for (size_t i = 0; i < TW_COUNT(workloads); i++) {
        if (sscanf(text, TW_BENCH_ROW, name, &row.length) == 2 && !strcmp(name, workloads[i].name))
            row.workload = &workloads[i];
    }
    if (!row.workload)
        tw_cli_fail(TW_EXIT_USAGE, "this program is for `tagwire bench` to launch");
}

static void row_measure(struct tw_bench_meter meter, bool once)
{
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB, .cb = on_am};

    tw_bench_turn_await(meter.turns, meter.leads, meter.progress);
    row.out = buffer_allocate(row.length);
    row.in = buffer_allocate(row.length);
    tw_bench_pair_connect(row.workload->sleeps ? SLEEPING_FEATURES : POLLING_FEATURES);
    if (row.workload->send == am_send)
        tw_cli_require_status(ucp_worker_set_am_recv_handler(pair->worker, &handler),
                              "set a handler");
    if (row.workload->access)
        memory_open();
    meter.fixed_iterations = once ? tw_bench_payload_iterations(row.length, 2) : 0;
    tw_bench_measure(&meter);
    if (row.workload->access)
        memory_close();
    free(row.in);
    free(row.out);
}

int main(int argc, char **argv)
{
    const struct tw_bench_mode mode = tw_bench_mode_parse(argc, argv);

    tw_bench_pair_fork();

    const struct tw_bench_meter meter = {sample_take,
                                         tw_bench_pair_agree,
                                         tw_bench_pair_progress,
                                         .lines = &pair->board->lines,
                                         .turns = mode.takes_turns ? &pair->board->turns : NULL,
                                         .leads = pair->self == 0};

    for (char **text = mode.rows; *text; text++) {
        row_parse(*text);
        row_measure(meter, mode.once);
    }
    tw_bench_turn_await(meter.turns, meter.leads, meter.progress);
    tw_bench_pair_connect(0);
    tw_bench_pair_join();
    return EXIT_SUCCESS;
}
