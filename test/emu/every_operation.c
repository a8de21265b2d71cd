/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * every-operation COMPONENT DOMAIN TRANSPORT tags|verbs
 * Sends each kind of UCT operation from one interface to itself, on any transport, for judge.tap.
 */
#include "uct/plugin.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uct/api/uct.h>
#include <unistd.h>

#define SHORT 8
#define LONG  2048
#define LARGE 65536
#define TAG   0x0123456789abcdef

#define SYNC_INTERVAL 16384 /* UCX posts a SYNC only after so many unexpected messages */

static uct_md_h md;
static uct_worker_h worker;
static uct_iface_h iface;
static uct_ep_h ep;
static uct_mem_h memh;
static uct_rkey_bundle_t key;
static _Alignas(4096) char source[2 * LARGE];
static char *const sink = source + LARGE;
static unsigned events; /* arrivals and completions that are still due */

static void check(ucs_status_t status, int line)
{
    if (UCS_STATUS_IS_ERR(status)) {
        fprintf(stderr, "line %d: %s\n", line, ucs_status_string(status));
        exit(EXIT_FAILURE);
    }
}

#define CHECK(call) check(call, __LINE__)

static void progress(void)
{
    if (!uct_worker_progress(worker))
        sched_yield();
}

/* Waits for DUE events, and until the interface is idle. */
static void finish(long status, unsigned due, int line)
{
    check(status < 0 ? (ucs_status_t)status : UCS_OK, line);
    events += due;
    while (events || uct_iface_flush(iface, 0, NULL) != UCS_OK)
        progress();
}

#define RUN(call, due) finish(call, due, __LINE__)

static ucs_status_t count(void)
{
    events--;
    return UCS_OK;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static ucs_status_t on_message(void *argument, void *data, size_t length, unsigned flags)
{
    return count();
}

static ucs_status_t on_eager(void *argument, void *data, size_t length, unsigned flags,
                             uct_tag_t tag, uint64_t immediate, void **context)
{
    return count();
}

static ucs_status_t on_request(void *argument, unsigned flags, uint64_t tag, const void *header,
                               unsigned header_length, uint64_t address, size_t length,
                               const void *packed_key)
{
    return count();
}

static void on_match(uct_tag_context_t *context)
{
}

static void on_receive(uct_tag_context_t *context, uct_tag_t tag, uint64_t immediate, size_t length,
                       void *data, ucs_status_t status)
{
    CHECK(status == UCS_ERR_CANCELED ? UCS_OK : status);
    count();
}

static void on_completion(uct_completion_t *completion)
{
    CHECK(completion->status);
    completion->count = 1;
    count();
}

static size_t pack(void *to, void *argument)
{
    memcpy(to, source, LONG);
    return LONG;
}

static void unpack(void *argument, const void *data, size_t length)
{
}

// NOLINTEND(misc-unused-parameters)

static uct_completion_t done = {.func = on_completion, .count = 1};
static uct_tag_context_t receive = {.tag_consumed_cb = on_match, .completed_cb = on_receive};

#define IOV(start, size)                                                                           \
    (&(uct_iov_t){.buffer = (start), .length = (size), .memh = memh, .count = 1})

static uct_component_h find_component(const char *name)
{
    uct_component_h *components, found = NULL;
    unsigned number;

    CHECK(uct_query_components(&components, &number));
    while (number--) {
        uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};

        CHECK(uct_component_query(components[number], &attr));
        if (strcmp(attr.name, name) == 0)
            found = components[number];
    }
    uct_release_component_list(components);
    CHECK(found ? UCS_OK : UCS_ERR_NO_ELEM);
    return found;
}

static void open_all(uct_component_h component, const char *domain, const char *transport)
{
    static char device_address[256], iface_address[256], packed_key[256];
    const uct_iface_params_t params = {
        .field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                      UCT_IFACE_PARAM_FIELD_HW_TM_EAGER_CB | UCT_IFACE_PARAM_FIELD_HW_TM_RNDV_CB,
        .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
        .mode.device = {transport, "mlx5_0:1"},
        .eager_cb = on_eager,
        .rndv_cb = on_request,
    };
    static ucs_async_context_t *async;
    uct_md_config_t *md_config;
    uct_iface_config_t *config;

    CHECK(uct_md_config_read(component, NULL, NULL, &md_config));
    CHECK(uct_md_open(component, domain, md_config, &md));
    CHECK(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &async));
    CHECK(uct_worker_create(async, UCS_THREAD_MODE_SINGLE, &worker));
    CHECK(uct_md_iface_config_read(md, transport, NULL, NULL, &config));
    CHECK(uct_iface_open(md, worker, &params, config, &iface));
    CHECK(uct_iface_set_am_handler(iface, 0, on_message, NULL, 0));
    uct_iface_progress_enable(iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    CHECK(uct_iface_get_device_address(iface, (void *)device_address));
    CHECK(uct_iface_get_address(iface, (void *)iface_address));
    CHECK(uct_ep_create(&(uct_ep_params_t){.field_mask = UCT_EP_PARAM_FIELD_IFACE |
                                                         UCT_EP_PARAM_FIELD_DEV_ADDR |
                                                         UCT_EP_PARAM_FIELD_IFACE_ADDR,
                                           .iface = iface,
                                           .dev_addr = (void *)device_address,
                                           .iface_addr = (void *)iface_address},
                        &ep));
    CHECK(uct_md_mem_reg(md, source, sizeof(source), UCT_MD_MEM_ACCESS_ALL, &memh));
    CHECK(uct_md_mkey_pack(md, memh, packed_key));
    CHECK(uct_rkey_unpack(component, packed_key, &key));
}

static void send_untagged(void)
{
    const uint64_t remote = (uintptr_t)sink;

    RUN(uct_ep_am_short(ep, 0, 0, source, SHORT), 1);
    RUN(uct_ep_am_bcopy(ep, 0, pack, NULL, 0), 1);
    RUN(uct_ep_am_zcopy(ep, 0, source, SHORT, IOV(source, LONG), 1, 0, &done), 2);
    RUN(uct_ep_put_short(ep, source, SHORT, remote, key.rkey), 0);
    RUN(uct_ep_put_bcopy(ep, pack, NULL, remote, key.rkey), 0);
    RUN(uct_ep_get_bcopy(ep, unpack, NULL, LONG, remote, key.rkey, &done), 1);
    RUN(uct_ep_get_zcopy(ep, IOV(source, LARGE), 1, remote, key.rkey, &done), 1);
    CHECK(uct_ep_put_zcopy(ep, IOV(source, LARGE), 1, remote, key.rkey, NULL));
    CHECK(uct_ep_fence(ep, 0));
    RUN(uct_ep_put_zcopy(ep, IOV(source, LARGE), 1, remote, key.rkey, &done), 1);
}

static void send_atomics(void)
{
    const uint64_t remote = (uintptr_t)sink;
    uint64_t wide;
    uint32_t narrow;

    for (uct_atomic_op_t op = UCT_ATOMIC_OP_ADD; op <= UCT_ATOMIC_OP_SWAP; op++) {
        RUN(uct_ep_atomic64_fetch(ep, op, 0x35, &wide, remote, key.rkey, &done), 1);
        RUN(uct_ep_atomic32_fetch(ep, op, 0x35, &narrow, remote, key.rkey, &done), 1);
    }
    RUN(uct_ep_atomic_cswap64(ep, 0x35, 0x46, remote, key.rkey, &wide, &done), 1);
    RUN(uct_ep_atomic_cswap32(ep, 0x35, 0x46, remote, key.rkey, &narrow, &done), 1);
}

static void post(void)
{
    CHECK(uct_iface_tag_recv_zcopy(iface, TAG, UINT64_MAX, IOV(sink, LARGE), 1, &receive));
}

static void send_tagged(void)
{
    post();
    RUN(uct_ep_tag_eager_short(ep, TAG, source, SHORT), 1);
    post();
    RUN(uct_ep_tag_eager_bcopy(ep, TAG, 0x1122334455667788, pack, NULL, 0), 1);
    post();
    RUN(uct_ep_tag_eager_zcopy(ep, TAG, 0, IOV(source, LONG), 1, 0, &done), 2);
    post();

    void *request =
        uct_ep_tag_rndv_zcopy(ep, TAG, "as long as UCP's", 17, IOV(source, LARGE), 1, 0, &done);

    RUN(UCS_PTR_STATUS(request), 2);
    post();
    RUN(uct_iface_tag_recv_cancel(iface, &receive, 0), 1);

    /* Unexpected messages, which pass a receive for another tag and so need a SYNC. */
    post();
    RUN(uct_ep_tag_rndv_request(ep, ~TAG, source, SHORT, 0), 1);
    for (int i = 0; i < 100; i++)
        RUN(uct_ep_tag_eager_short(ep, ~TAG, source, SHORT), 1);
    for (int i = 0; i < SYNC_INTERVAL; i++, events++) {
        while (uct_ep_tag_eager_short(ep, ~TAG, source, SHORT) == UCS_ERR_NO_RESOURCE)
            progress();
    }
    RUN(UCS_OK, 0);
    RUN(uct_iface_tag_recv_cancel(iface, &receive, 1), 0);
    post();
    RUN(uct_ep_tag_eager_short(ep, TAG, source, SHORT), 1);
}

int main(int argc, char **argv)
{
    uct_iface_attr_t attr;

    if (argc != 5)
        return EXIT_FAILURE;
    alarm(50);
    tw_plugin_register();
    open_all(find_component(argv[1]), argv[2], argv[3]);
    CHECK(uct_iface_query(iface, &attr));
    send_untagged();
    if (strcmp(argv[4], "tags") == 0) {
        CHECK(attr.cap.flags & UCT_IFACE_FLAG_TAG_RNDV_ZCOPY ? UCS_OK : UCS_ERR_UNSUPPORTED);
        send_atomics();
        send_tagged();
    }
    uct_ep_destroy(ep);
    uct_iface_close(iface);
    _exit(EXIT_SUCCESS);
}
