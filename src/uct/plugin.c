/* SPDX-License-Identifier: BSD-3-Clause */
/* Declares the component and its transport to UCX. */

#include "uct/plugin.h"

#include "base/compiler.h"
#include "proto/state.h"
#include "uct/config.h"
#include "uct/iface.h"
#include "uct/list_guard.h"
#include "uct/md.h"
#include "uct/standalone.h"

#include <endian.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static struct uct_component tagwire_component;
static atomic_bool stands_alone;

static void stand_alone(void)
{
    stands_alone = true;
}

static void receive_within_sends(uct_iface_h iface)
{
    tw_iface_of(iface)->transport->callbacks.receives_within_sends = true;
}

static void set_rules(struct tw_rules rules)
{
    tw_rules = rules;
}

static struct tw_capabilities capabilities_of(uct_md_h md)
{
    return tw_md_of(md)->device->capabilities;
}

_Static_assert(TW_PACED_ABOVE == TW_DEFAULT_MAX_MESSAGE - TW_HEADER_SIZE,
               "only messages past the usual eager limit are paced");

static struct tw_activity activity_of(uct_iface_h iface)
{
    const struct tw_transport *transport = tw_iface_of(iface)->transport;

    return (struct tw_activity){tw_transport_count_traffic(transport),
                                tw_transport_count_posted(transport),
                                tw_iface_md(iface)->settings.stats, transport->paced_up_to};
}

static void set_discard(uct_iface_h iface, void (*discard)(void *, uct_tag_t), void *worker)
{
    tw_transport_set_discard(tw_iface_of(iface)->transport, discard, worker);
}

static void offer_to_yield(uct_iface_h iface, bool is_under_lock, void (*hand_over)(void *),
                           void *argument)
{
    struct tw_idle *idle = &tw_iface_of(iface)->transport->idle;

    idle->is_under_lock = is_under_lock;
    idle->hand_over = hand_over;
    idle->argument = argument;
}

static ucs_status_t open_and_close_device(struct tw_capabilities *capabilities)
{
    uct_md_config_t *config;
    uct_md_h md;
    ucs_status_t status = uct_md_config_read(&tagwire_component, NULL, NULL, &config);

    if (status != UCS_OK)
        return status;
    status = uct_md_open(&tagwire_component, TW_UCT_NAME, config, &md);
    uct_config_release(config);
    if (status != UCS_OK)
        return status;
    *capabilities = capabilities_of(md);
    uct_md_close(md);
    return UCS_OK;
}

static ucs_status_t try_device(struct tw_capabilities *capabilities)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct tw_capabilities known;
    static ucs_status_t last = UCS_ERR_NO_DEVICE;

    pthread_mutex_lock(&lock);
    if (last != UCS_OK)
        last = open_and_close_device(&known);

    const ucs_status_t status = last;

    *capabilities = known;
    pthread_mutex_unlock(&lock);
    return status;
}

/*
 * UCP passes over a memory domain that fails to open, and would run the job on another transport.
 * It does stop for a component that fails to list its domains, so the device is tried here first.
 */
static ucs_status_t list_domains(uct_component_h component, uct_md_resource_desc_t **list,
                                 unsigned *count)
{
    struct tw_capabilities capabilities;
    ucs_status_t status = try_device(&capabilities);

    /* UCX has loaded all its modules by now, and opened no iface. */
    if (status == UCS_OK && stands_alone)
        status = tw_standalone_watch_transports();
    return status == UCS_OK ? uct_md_query_single_md_resource(component, list, count) : status;
}

static ucs_status_t unpack_key(uct_component_h component TW_UNUSED, TW_ABI_PACKED_KEY(packed),
                               uct_rkey_t *rkey, void **handle)
{
    uint32_t key;

    memcpy(&key, packed, sizeof(key));
    *rkey = be32toh(key);
    *handle = NULL;
    return UCS_OK;
}

static ucs_status_t release_key(uct_component_h component TW_UNUSED, uct_rkey_t rkey TW_UNUSED,
                                void *handle TW_UNUSED)
{
    return UCS_OK;
}

/* UCX_NET_DEVICES filters network devices only, and is not meant for a software NIC. */
static ucs_status_t list_devices(uct_md_h md, struct uct_tl_device_resource **list, unsigned *count)
{
    const struct tw_device *device = tw_md_of(md)->device;

    return uct_single_device_resource(md, device->name,
                                      device->capabilities.is_host_local ? UCT_DEVICE_TYPE_SHM
                                                                         : UCT_DEVICE_TYPE_NET,
                                      UCS_SYS_DEVICE_ID_UNKNOWN, list, count);
}

static struct uct_component tagwire_component = {
    .name = TW_UCT_NAME,
    .query_md_resources = list_domains,
    .md_open = tw_md_open,
    .cm_open = TW_ABI_UNSUPPORTED,
    .rkey_unpack = unpack_key,
    .rkey_ptr = TW_ABI_UNSUPPORTED,
    .rkey_release = release_key,
    .md_config = {.name = "Tagwire",
                  .prefix = TW_CONFIG_PREFIX,
                  .table = tw_config_table,
                  .size = sizeof(struct tw_config)},
    .cm_config = UCS_CONFIG_EMPTY_GLOBAL_LIST_ENTRY,
    .tl_list = UCS_LIST_INITIALIZER(&tagwire_component.tl_list, &tagwire_component.tl_list),
    .md_vfs_init = TW_ABI_NOTHING,
    TW_ABI_COMPONENT_DEFAULTS};

static struct uct_tl tagwire_transport = {
    .name = TW_UCT_NAME,
    .query_devices = list_devices,
    .iface_open = tw_iface_open,
    .config = {.name = "Tagwire interface",
               .prefix = TW_CONFIG_PREFIX,
               .table = uct_iface_config_table,
               .size = TW_ABI_IFACE_CONFIG_SIZE},
};

static void register_component(void)
{
    uct_component_register(&tagwire_component);
    /*
     * An offloaded rendezvous names its memory domain by the sender's index, which UCP looks up in
     * the receiver's table. Coming first, Tagwire has the same index whatever else a peer opens.
     */
    ucs_list_del(&tagwire_component.list);
    ucs_list_add_head(&uct_components_list, &tagwire_component.list);
    uct_tl_register(&tagwire_component, &tagwire_transport);
}

const struct tw_plugin *tw_plugin_register(void)
{
    static const struct tw_plugin plugin = {.component = &tagwire_component,
                                            .try_device = try_device,
                                            .capabilities_of = capabilities_of,
                                            .activity_of = activity_of,
                                            .print_counters = tw_iface_print_counters,
                                            .set_discard = set_discard,
                                            .offer_to_yield = offer_to_yield,
                                            .note_poll = tw_idle_note_thread_poll,
                                            .yield_if_due = tw_idle_yield_if_due,
                                            .receive_within_sends = receive_within_sends,
                                            .guard_list = tw_list_guard_add,
                                            .set_rules = set_rules,
                                            .stand_alone = stand_alone};
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, register_component);
    return &plugin;
}
