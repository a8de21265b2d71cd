/* SPDX-License-Identifier: BSD-3-Clause */
/* Transports on an hns device, all in this process, that send one another numbered messages. */

#include "rig.h"

#include "proto/request.h"

#include <dirent.h>
#include <sched.h>
#include <ucs/debug/log_def.h>

#define MAX_NODES 96

struct rig rig = {.device_name = "soft-hns"};
static struct node *nodes[MAX_NODES];

static ucs_log_func_rc_t keep_error(TW_UNUSED const char *file, TW_UNUSED unsigned line,
                                    TW_UNUSED const char *function, ucs_log_level_t level,
                                    TW_UNUSED const ucs_log_component_config_t *component,
                                    const char *format, va_list arguments)
{
    if (level <= UCS_LOG_LEVEL_WARN)
        vsnprintf(rig.logged, sizeof(rig.logged), format, arguments);
    return UCS_LOG_FUNC_RC_STOP;
}

void rig_reset(void)
{
    if (!rig.device_settings.name)
        ucs_log_push_handler(keep_error);
    rig = (struct rig){
        .device_name = rig.device_name,
        .device_settings = {.name = (char *)rig.device_name, .rq_inline = 1, .soft_rq_inline = 1},
    };
    tw_settings_init(&rig.settings);
}

bool rig_open_device(void)
{
    rig.device = tw_device_open(&rig.device_settings, &rig.error);
    return rig.device;
}

void rig_close_device(void)
{
    for (size_t i = 0; i < MAX_NODES; i++)
        if (nodes[i])
            node_close(nodes[i]);
    if (rig.device)
        rig.device->ops->close(rig.device);
    rig.device = NULL;
}

static uint8_t pattern(uint64_t number, size_t offset)
{
    return (number * 131 + offset * 7) % 251 + 1;
}

static void on_message(void *argument, TW_UNUSED uint8_t id, void *data, size_t length)
{
    struct node *node = argument;
    const uint8_t *payload = (uint8_t *)data + sizeof(uint64_t);

    memcpy(&node->last_number, data, sizeof(uint64_t));
    node->payload_bytes += length - sizeof(uint64_t);
    node->is_in_order &= node->last_number == node->received++;
    for (size_t i = 0; i < length - sizeof(uint64_t); i++)
        assert_int_equal(payload[i], pattern(node->last_number, i));
}

static void on_failure(void *node, TW_UNUSED struct tw_endpoint *endpoint,
                       TW_UNUSED ucs_status_t status)
{
    ((struct node *)node)->failures++;
}

static struct node **place_of(const struct node *node)
{
    size_t i = 0;

    while (nodes[i] != node)
        assert_true(++i < MAX_NODES);
    return &nodes[i];
}

bool node_open(struct node *node)
{
    const struct tw_callbacks callbacks = {
        .argument = node, .active_message = on_message, .endpoint_failed = on_failure};

    *node = (struct node){.is_in_order = true};
    node->transport = tw_transport_open(rig.device, &rig.settings, &callbacks, &rig.error);
    if (!node->transport)
        return false;
    tw_transport_get_address(node->transport, &node->address);
    *place_of(NULL) = node;
    return true;
}

void node_close(struct node *node)
{
    *place_of(node) = NULL;
    tw_transport_close(node->transport);
}

bool node_connect(struct node *node, const struct node *to, struct tw_endpoint *endpoint)
{
    return tw_endpoint_open(endpoint, node->transport, &to->address, &rig.error) == 0;
}

struct tw_hns_port *node_port(const struct node *node)
{
    return tw_hns_port_of(node->transport->port);
}

unsigned node_qp_count(const struct node *node)
{
    struct tw_hns_port *port = node_port(node);

    pthread_mutex_lock(&port->manager.lock);
    const unsigned count = port->qp_count;
    pthread_mutex_unlock(&port->manager.lock);
    return count;
}

static void pause_until(uint64_t deadline, const char *awaited)
{
    if (tw_now() > deadline) {
        fprintf(stderr, "gave up waiting for %s\n", awaited);
        exit(EXIT_FAILURE);
    }
    sched_yield();
}

void rig_step(uint64_t deadline, const char *awaited)
{
    unsigned count = 0;

    for (size_t i = 0; i < MAX_NODES; i++)
        if (nodes[i])
            count += tw_transport_progress(nodes[i]->transport);
    if (count == 0 || tw_now() > deadline)
        pause_until(deadline, awaited);
}

static size_t pack(void *to, void *argument)
{
    const struct iovec *message = argument;

    memcpy(to, message->iov_base, message->iov_len);
    return message->iov_len;
}

ucs_status_t endpoint_try(struct tw_endpoint *endpoint, uint64_t number, size_t length)
{
    uint8_t message[TW_DEFAULT_MAX_MESSAGE];
    uint8_t *payload = message + sizeof(number);

    memcpy(message, &number, sizeof(number));
    for (size_t i = 0; i < length; i++)
        payload[i] = pattern(number, i);
    if (length <= tw_min(endpoint->peer->port->max_inline, TW_MAX_COPIED))
        return tw_am_short(endpoint, 0, number, payload, length);

    const ssize_t packed =
        tw_am_bcopy(endpoint, 0, pack, &(struct iovec){message, sizeof(number) + length});
    return packed < 0 ? (ucs_status_t)packed : UCS_OK;
}

ucs_status_t endpoint_send(struct tw_endpoint *endpoint, uint64_t number, size_t length)
{
    const uint64_t deadline = tw_now() + 20 * TW_SECOND;
    ucs_status_t status;

    while ((status = endpoint_try(endpoint, number, length)) == UCS_ERR_NO_RESOURCE)
        if (tw_transport_progress(tw_endpoint_transport(endpoint)) == 0 || tw_now() > deadline)
            pause_until(deadline, "a send to be accepted");
    return status;
}

unsigned count_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    unsigned count = 0;

    assert_non_null(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}
