/* SPDX-License-Identifier: BSD-3-Clause */
/* An mlx5 transport, with checked tagged messages, for tests below the uct_iface. */

#include "test/harness/node.h"

#include "softnic/mlx5/wqe.h"

#include <poll.h>

#define ALL_ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

static uint8_t byte_at(size_t offset, uint32_t id)
{
    return (uint8_t)(offset ^ offset >> 8 ^ offset >> 16) + id;
}

void message_fill(void *buffer, size_t length, uint32_t id)
{
    memcpy(buffer, &id, sizeof(id));
    for (size_t i = sizeof(id); i < length; i++)
        ((uint8_t *)buffer)[i] = byte_at(i, id);
}

uint32_t message_id(const void *buffer, size_t length)
{
    uint32_t id = UINT32_MAX;

    if (length >= sizeof(id))
        memcpy(&id, buffer, sizeof(id));
    for (size_t i = sizeof(id); i < length; i++)
        if (((const uint8_t *)buffer)[i] != byte_at(i, id))
            return UINT32_MAX;
    return id;
}

static void note_unexpected(struct node *node, uint64_t tag, uint32_t id)
{
    node->unexpected++;
    if (node->on_unexpected)
        node->on_unexpected(node, tag, id);
}

static ucs_status_t on_eager(void *argument, void *data, size_t length, TW_UNUSED unsigned flags,
                             uct_tag_t tag, TW_UNUSED uint64_t immediate, TW_UNUSED void **context)
{
    note_unexpected(argument, tag, message_id(data, length));
    return UCS_OK;
}

static ucs_status_t on_rndv(void *argument, TW_UNUSED unsigned flags, uint64_t tag,
                            const void *header, unsigned header_length, TW_UNUSED uint64_t address,
                            TW_UNUSED size_t length, TW_UNUSED const void *rkey)
{
    note_unexpected(argument, tag, message_id(header, header_length));
    return UCS_OK;
}

static void on_failure(void *argument, TW_UNUSED struct tw_endpoint *endpoint,
                       TW_UNUSED ucs_status_t status)
{
    ((struct node *)argument)->failed_endpoints++;
}

static void open_node(struct node *node, const struct tw_device_settings *device,
                      const struct tw_settings *settings, void *memory, size_t size)
{
    const struct tw_callbacks callbacks = {
        .argument = node,
        .endpoint_failed = on_failure,
        .unexpected_eager = on_eager,
        .unexpected_eager_argument = node,
        .unexpected_rndv = on_rndv,
        .unexpected_rndv_argument = node,
    };
    struct tw_settings defaults;
    struct tw_error error;

    tw_settings_init(&defaults);
    *node = (struct node){.device = tw_device_open(device, &error)};
    assert_works(!node->device, error);
    node->mr = must_register(node->device, memory, size, ALL_ACCESS);
    node->transport =
        tw_transport_open(node->device, settings ? settings : &defaults, &callbacks, &error);
    assert_works(!node->transport, error);
    tw_transport_get_address(node->transport, node->address);
}

void node_open(struct node *node, const struct tw_settings *settings, bool cross_memory)
{
    open_node(node, &(struct tw_device_settings){.name = "soft-mlx5", .cross_memory = cross_memory},
              settings, NULL, SIZE_MAX);
}

void node_open_on(struct node *node, const char *name, void *memory, size_t size)
{
    open_node(node, &(struct tw_device_settings){.name = (char *)name}, NULL, memory, size);
}

void node_close(struct node *node)
{
    tw_transport_close(node->transport);
    node->device->ops->deregister_memory(node->device, node->mr);
    node->device->ops->close(node->device);
}

void node_connect(struct node *node, struct tw_endpoint *endpoint, const void *address)
{
    struct tw_error error;

    assert_works(tw_endpoint_open(endpoint, node->transport, address, &error), error);
}

struct tw_mlx5_port *node_port(const struct node *node)
{
    return tw_mlx5_port_of(node->transport->port);
}

struct sn_mlx5 *node_nic(const struct node *node)
{
    return tw_mlx5_soft_nic(node_port(node)->context);
}

bool node_is_woken(const struct node *node)
{
    struct pollfd event = {.fd = tw_transport_event_fd(node->transport), .events = POLLIN};

    return poll(&event, 1, 0) == 1;
}

/* It executes nothing, but keeps the device's promise to be done with a send's buffers. */
static void ignore_doorbell(void *handle, TW_UNUSED const void *wqe, TW_UNUSED unsigned blocks)
{
    struct sn_mlx5_qp *qp = handle;

    if (qp->attr.reads_at_doorbell)
        assert_true(sn_mlx5_read_ahead(qp, be32toh(*qp->attr.sq_record) - qp->head));
}

static bool ignore_poll(TW_UNUSED struct tw_mlx5_context *context)
{
    return true; /* so that the transport does not yield */
}

void node_step_by_hand(struct node *node)
{
    static struct tw_mlx5_context_ops ops;
    struct tw_mlx5_port *port = node_port(node);

    ops = *port->context->ops;
    ops.step = ignore_poll;
    port->context->ops = &ops;
    port->commands.doorbell = ignore_doorbell;
    for (unsigned i = 0; i < port->pool.count; i++)
        port->pool.dcis[i].sq.doorbell = ignore_doorbell;
    node_nic(node)->port.next_scan = UINT64_MAX;
}

bool node_has_wqe(const struct sn_mlx5_qp *qp)
{
    return qp->head != (uint16_t)be32toh(*qp->attr.sq_record);
}

void node_execute_wqe(struct sn_mlx5_qp *qp)
{
    const volatile __be32 *record = qp->attr.sq_record;
    const __be32 one =
        htobe32((uint16_t)(qp->head + sn_mlx5_ctrl_blocks(sn_mlx5_qp_block(qp, qp->head))));

    if (!node_has_wqe(qp))
        return;
    qp->attr.sq_record = &one;
    sn_mlx5_qp_execute(qp);
    sn_port_unstall(&qp->nic->port, &qp->stall);
    qp->attr.sq_record = record;
}

static void on_consumed(uct_tag_context_t *context)
{
    struct receive *receive = tw_container_of(context, struct receive, context);

    assert_false(receive->consumed);
    receive->consumed = true;
    if (receive->on_consumed)
        receive->on_consumed(receive);
}

static void on_completed(uct_tag_context_t *context, TW_UNUSED uct_tag_t tag,
                         TW_UNUSED uint64_t immediate, size_t length, void *data,
                         ucs_status_t status)
{
    struct receive *receive = tw_container_of(context, struct receive, context);

    assert_false(receive->done);
    assert_int_equal(receive->consumed, status != UCS_ERR_CANCELED);
    if (data)
        memcpy(receive->buffer, data, length);
    receive->length = length;
    receive->status = status;
    receive->done = true;
}

void node_post(struct node *node, struct receive *receive, uint64_t tag, uint64_t mask,
               void *buffer, size_t length)
{
    const uct_iov_t iov = {.buffer = buffer, .length = length, .memh = node->mr, .count = 1};

    *receive =
        (struct receive){.context = {.tag_consumed_cb = on_consumed, .completed_cb = on_completed},
                         .buffer = buffer,
                         .length = length};
    assert_int_equal(tw_receive_post(node->transport, tag, mask, &iov, 1, &receive->context),
                     UCS_OK);
}

static void on_sent(uct_completion_t *completion)
{
    tw_container_of(completion, struct send, completion)->done = true;
}

bool node_send(struct node *node, struct tw_endpoint *endpoint, struct send *send, uint64_t tag,
               void *buffer, size_t length, bool rendezvous)
{
    const uct_iov_t iov = {.buffer = buffer, .length = length, .memh = node->mr, .count = 1};
    ucs_status_t status;

    *send = (struct send){.completion = {.func = on_sent, .count = 1, .status = UCS_OK}};
    if (rendezvous || length > node->transport->max_payload) {
        send->handle =
            tw_rndv_zcopy(endpoint, tag, buffer, MESSAGE_LEAST, &iov, 1, &send->completion);
        status = UCS_PTR_STATUS(send->handle);
    } else {
        status = tw_eager_zcopy(endpoint, tag, 0, &iov, 1, &send->completion);
    }
    if (status != UCS_ERR_NO_RESOURCE)
        assert_int_equal(status, UCS_INPROGRESS);
    return status == UCS_INPROGRESS;
}

ucs_status_t node_send_id(struct tw_endpoint *endpoint, uint64_t tag, uint32_t id)
{
    return tw_eager_short(endpoint, tag, &id, sizeof(id));
}
