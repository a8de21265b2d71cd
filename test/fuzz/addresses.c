/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Connects to mutations of an iface's own address, and writes through mutated packed keys, on each
 * software device. usage: addresses [ROUNDS [SEED]]
 */

#include "cli/check/request.h"
#include "test/fuzz/fuzz.h"
#include "uct/md.h"
#include "uct/plugin.h"

#include <ucs/debug/log_def.h>

static struct tw_node node;
static unsigned complaints;

static ucs_log_func_rc_t count_complaint(TW_UNUSED const char *file, TW_UNUSED unsigned line,
                                         TW_UNUSED const char *function, ucs_log_level_t level,
                                         TW_UNUSED const ucs_log_component_config_t *component,
                                         TW_UNUSED const char *format, TW_UNUSED va_list arguments)
{
    __atomic_fetch_add(&complaints, 1, __ATOMIC_RELAXED);
    return level == UCS_LOG_LEVEL_FATAL ? UCS_LOG_FUNC_RC_CONTINUE : UCS_LOG_FUNC_RC_STOP;
}

static bool write_through(uct_ep_h ep, struct tw_buffer *source)
{
    struct ibv_sge range = zones_pick(source->length);
    __be32 packed = htobe32(range.lkey);
    ucs_status_t status;

    if (fuzz_below(2))
        fuzz_mutate(&packed, sizeof(packed));
    range.lkey = be32toh(packed);
    range.length = source->length;

    struct tw_request put = {.call = TW_PUT_ZCOPY,
                             .ep = ep,
                             .buffer = source,
                             .remote = tw_remote_unpack(&node, range.addr, &packed)};
    tw_node_wait(&node, (status = tw_request_try(&node, &put)) != UCS_ERR_NO_RESOURCE);
    if (status == UCS_OK)
        status = tw_request_finish(&node, &put);
    assert_true(status != UCS_OK || zones_may_write(&range));
    zones_check(zones_may_write(&range));
    return status == UCS_OK;
}

/* Whatever the address, the endpoint is refused with a cause, or its request ends. */
static bool try_mutated_address(struct tw_buffer *source)
{
    struct tw_node_address address = node.address;
    const unsigned before = complaints;
    uct_ep_h ep;

    if (fuzz_below(4) == 0)
        fuzz_mutate(address.device, node.attr.device_addr_len);
    else if (fuzz_below(2))
        fuzz_mutate(address.iface, node.attr.iface_addr_len);
    const bool is_reachable = uct_iface_is_reachable(
        node.uct.iface, (uct_device_addr_t *)address.device, (uct_iface_addr_t *)address.iface);
    if (tw_node_connect(&node, &address, &ep) != UCS_OK) {
        assert_int_not_equal(complaints, before);
        return false;
    }
    assert_true(is_reachable);

    const bool has_written = write_through(ep, source);
    uct_ep_destroy(ep);
    return has_written;
}

static void addresses_and_keys(void **device)
{
    unsigned refused = 0;

    setenv("UCX_TAGWIRE_DEVICE", *device, true);
    node = (struct tw_node){.socket = -1};
    tw_node_open(&node);
    zones_open(tw_md_of(node.uct.md)->device, REMOTE_KEYS);

    struct tw_buffer *source = tw_buffer_create(&node, 100, 1);
    for (unsigned round = 0; round < fuzz_rounds; round++) {
        tw_node_renew_patience();
        refused += !try_mutated_address(source);
    }
    fuzz_require_mix(refused);
    zones_close();
    tw_node_close(&node);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        {"soft-mlx5", addresses_and_keys, .initial_state = "soft-mlx5"},
        {"soft-mlx4", addresses_and_keys, .initial_state = "soft-mlx4"},
        {"soft-hns", addresses_and_keys, .initial_state = "soft-hns"},
    };

    fuzz_start(argc, argv, 300);
    setenv("UCX_TAGWIRE_TIMEOUT", "50ms", true); /* for which mlx4 tries a port that is not there */
    ucs_log_push_handler(count_complaint);
    tw_plugin_register();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
