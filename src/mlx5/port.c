/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens and closes the mlx5 family's port, and drives its progress. */

#include "mlx5/port.h"

#include "mlx5/buffers.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucs/debug/log_def.h>

#define LARGEST_AUTO_RX_DEPTH 4096 /* as in UCX */

#define ALL_ATOMICS (UCS_BIT(UCT_ATOMIC_OP_LAST) - 1)

/* The SRQ's buffers, and behind them the spare ones of a wary tag list. */
static size_t buffers_size(const struct tw_mlx5_port *port)
{
    const bool has_spares = port->list.size > 0 && !port->context->has_known_rules;

    return (port->srq.depth + (has_spares ? port->list.size + 1 : 0)) * port->buffer_size;
}

/* On a real NIC nothing but these buffers holds the messages for a receiver that makes no call. */
static unsigned choose_rx_depth(const struct tw_mlx5_port *port, const struct tw_settings *settings)
{
    unsigned depth = tw_power_of_two_at_least(tw_settings_rx_depth(settings));

    while (settings->rx_depth == TW_AUTO && depth < LARGEST_AUTO_RX_DEPTH &&
           2 * port->buffer_size * depth <= port->context->buffer_budget)
        depth *= 2;
    return depth;
}

/*
 * The window, cut to what the device can hold while the receiver makes no call. Beyond that, a send
 * that has been reported done would need its sender's next call. The last message may overdraw the
 * credits by one buffer, and padding adds up to an eighth.
 */
static int32_t choose_window(const struct tw_mlx5_port *port, const struct tw_settings *settings)
{
    const unsigned wanted = settings->window;
    const struct tw_mlx5_context *context = port->context;

    if (!context->path_bytes) /* a credit pays for a buffer, and one peer must not take them all */
        return (int32_t)tw_min(wanted, choose_rx_depth(port, settings) / 2);
    const size_t paid = (context->path_bytes - port->buffer_size) * 8 / 9;

    return (int32_t)tw_min(wanted, tw_min(paid / TW_BYTES_PER_CREDIT, context->path_messages));
}

/* The parts of a port, in the order in which they open. One that fails leaves nothing behind. */
enum part {
    PART_PEERS,
    PART_CQ,
    PART_SRQ,
    PART_BUFFERS,
    PART_KEY,
    PART_ALL_MEMORY,
    PART_COMMANDS,
    PART_LIST,
    PART_TARGET,
    PART_POOL,
    PART_COUNT,
};

static int map_buffers(struct tw_mlx5_port *port, struct tw_error *error)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (port->keeps_few_buffers ? 0 : MAP_POPULATE);

    port->buffers = mmap(NULL, buffers_size(port), PROT_READ | PROT_WRITE, flags, -1, 0);
    return port->buffers != MAP_FAILED
               ? 0
               : tw_fail_errno(error, "cannot map %zu bytes of receive buffers",
                               buffers_size(port));
}

static int open_list(struct tw_mlx5_port *port, struct tw_error *error)
{
    struct tw_taglist *list = &port->list;

    if (tw_taglist_init(list, &port->commands, list->size, error))
        return -1;
    if (!port->context->has_known_rules) {
        list->is_wary = true;
        list->spares = port->buffers + port->srq.depth * port->buffer_size;
        list->spare_size = port->buffer_size;
        list->spare_lkey = port->buffers_mr->lkey;
    }
    return 0;
}

static int open_part(struct tw_mlx5_port *port, const struct tw_settings *settings,
                     struct tw_error *error)
{
    struct tw_mlx5_context *context = port->context;
    const unsigned tags = port->list.size;
    const unsigned rx_depth = choose_rx_depth(port, settings);

    switch (port->open_parts) {
    case PART_PEERS:
        return tw_mlx5_peers_create(port, error);
    case PART_CQ:
        /* The device may round the SRQ up to twice its size. */
        return context->ops->create_cq(context,
                                       tw_power_of_two_at_least(2 * rx_depth +
                                                                TW_MLX5_CQES_PER_POLL +
                                                                (tags ? tw_taglist_cqes(tags) : 0)),
                                       &port->cq, error);
    case PART_SRQ:
        return context->ops->create_srq(context, rx_depth, tags, &port->cq, &port->srq, error);
    case PART_BUFFERS:
        return map_buffers(port, error);
    case PART_KEY:
        port->buffers_mr = port->device->ops->register_memory(
            port->device, port->buffers, buffers_size(port), IBV_ACCESS_LOCAL_WRITE, error);
        return port->buffers_mr ? 0 : -1;
    case PART_ALL_MEMORY:
        if (!context->reads_at_doorbell)
            return 0;
        port->all_memory =
            port->device->ops->register_memory(port->device, (void *)1, PTRDIFF_MAX, 0, error);
        return port->all_memory ? 0 : -1;
    case PART_COMMANDS:
        return tags ? context->ops->create_command_queue(context, tw_taglist_command_depth(tags),
                                                         &port->srq, &port->cq, &port->commands,
                                                         error)
                    : 0;
    case PART_LIST:
        return tags ? open_list(port, error) : 0;
    case PART_TARGET:
        return tw_dc_target_create(&port->target, context, &port->srq, &port->cq, error);
    default:
        return tw_dc_pool_init(&port->pool, context, settings->initiators,
                               tw_power_of_two_at_least(settings->tx_depth), error);
    }
}

static void close_part(struct tw_mlx5_port *port)
{
    struct tw_mlx5_context *context = port->context;

    switch (port->open_parts) {
    case PART_PEERS:
        tw_mlx5_peers_destroy(port);
        break;
    case PART_CQ:
        context->ops->destroy_cq(context, &port->cq);
        break;
    case PART_SRQ:
        context->ops->destroy_srq(context, &port->srq);
        break;
    case PART_BUFFERS:
        munmap(port->buffers, buffers_size(port));
        break;
    case PART_KEY:
        port->device->ops->deregister_memory(port->device, port->buffers_mr);
        break;
    case PART_ALL_MEMORY:
        if (port->all_memory)
            port->device->ops->deregister_memory(port->device, port->all_memory);
        break;
    case PART_COMMANDS:
        if (port->list.size)
            context->ops->destroy_sq(context, &port->commands);
        break;
    case PART_LIST:
        tw_taglist_destroy(&port->list);
        break;
    case PART_TARGET:
        tw_dc_target_destroy(&port->target);
        break;
    default:
        tw_dc_credits_destroy(&port->credits);
        tw_dc_pool_destroy(&port->pool);
    }
}

static void close_port(struct tw_port *base)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base);

    while (port->open_parts-- > 0)
        close_part(port);
    port->context->ops->close(port->context);
    free(port);
}

TW_INLINE bool has_send_work(const struct tw_mlx5_port *port)
{
    return tw_dc_pool_has_work(&port->pool) || port->credits.owes_grants || port->context->fault;
}

TW_NOINLINE static unsigned progress_sends(struct tw_mlx5_port *port)
{
    const unsigned count = tw_dc_pool_progress(&port->pool);

    if (port->credits.owes_grants)
        tw_dc_credits_grant(&port->credits, &port->base);
    if (port->context->fault)
        tw_transport_fault(port->base.transport, port->context->fault);
    port->must_poll |= has_send_work(port);
    return count;
}

TW_INLINE unsigned poll_queues(struct tw_mlx5_port *port, unsigned count, bool is_wary)
{
    const unsigned received =
        is_wary ? tw_mlx5_poll_receives_warily(port) : tw_mlx5_poll_receives(port);

    port->must_poll = !port->context->needs_polling || received == TW_MLX5_CQES_PER_POLL;
    if (tw_unlikely(has_send_work(port)))
        count += progress_sends(port);
    return tw_transport_polled(port->base.transport, count + received);
}

TW_NOINLINE TW_FLATTEN static unsigned poll_after_step(struct tw_mlx5_port *port, bool has_worked)
{
    return poll_queues(port, has_worked, false);
}

TW_FLATTEN static unsigned progress(struct tw_port *base)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base);
    const bool has_worked = port->context->ops->step(port->context);

    /* With no new CQE, only a refused send can have brought new work. */
    if (tw_likely(!has_worked && !port->must_poll && !port->pool.contended))
        return tw_transport_polled(base->transport, 0);
    return poll_after_step(port, has_worked);
}

static unsigned progress_warily(struct tw_port *base)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base);

    return poll_queues(port, port->context->ops->step(port->context), true);
}

static bool arm(struct tw_port *base)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base);
    struct tw_mlx5_cq *const cqs[] = {&port->cq, &port->pool.cq};

    port->must_poll = true; /* the device may step as it arms */
    if (port->credits.must_not_sleep) {
        port->credits.must_not_sleep = false;
        return false;
    }
    /* A CQE from before the arming raises no event. */
    return port->context->ops->arm(port->context, cqs, TW_COUNT(cqs)) &&
           !tw_mlx5_cq_peek(&port->cq) && !tw_mlx5_cq_peek(&port->pool.cq) &&
           !port->pool.done.first && !port->pool.has_reaped && !port->pool.has_failed;
}

static bool drain(struct tw_port *base)
{
    return tw_dc_pool_drain(&tw_mlx5_port_of(base)->pool);
}

static void fence(struct tw_port *base)
{
    tw_dc_pool_fence(&tw_mlx5_port_of(base)->pool);
}

static ucs_status_t flush(struct tw_peer *peer, struct tw_op *op)
{
    return tw_dc_pool_flush(&tw_mlx5_port_of(peer->port)->pool, tw_dc_peer_of(peer), op);
}

static ucs_status_t check(struct tw_peer *peer)
{
    return tw_dc_probe(&tw_mlx5_port_of(peer->port)->pool, tw_dc_peer_of(peer));
}

static void print_counters(struct tw_port *base, FILE *out)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base);

    fprintf(out, " dci_switches=%" PRIu64, port->pool.switches);
    if (port->context->ops->print_counters)
        port->context->ops->print_counters(port->context, out);
}

#define COMMON_OPS                                                                                 \
    .close = close_port, .arm = arm, .drain = drain, .fence = fence,                               \
    .print_counters = print_counters, .get_peer = tw_mlx5_get_peer,                                \
    .reply_peer = tw_mlx5_reply_peer, .put_peer = tw_mlx5_put_peer,                                \
    .has_address = tw_mlx5_peer_has_address, .send_short = tw_mlx5_send_short,                     \
    .reserve = tw_mlx5_reserve, .flush = flush, .check = check, .write = tw_mlx5_write,            \
    .read = tw_mlx5_read, .atomic = tw_mlx5_atomic

static const struct tw_port_ops ops = {COMMON_OPS, .progress = progress, .send = tw_mlx5_send,
                                       .send_to_self = tw_mlx5_send_to_self};

/* See tw_mlx5_context.has_known_rules. */
static const struct tw_port_ops wary_ops = {COMMON_OPS, .progress = progress_warily,
                                            .send = tw_mlx5_send_warily};

static void publish(struct tw_mlx5_port *port)
{
    const struct tw_dc_address *address = &port->credits.own_address;
    const struct tw_mlx5_ravh ravh = {.sl_dct = address->number,
                                      .dc_access_key = address->access_key};
    struct tw_port *base = &port->base;

    base->ops = port->context->has_known_rules ? &ops : &wary_ops;
    base->taglist = port->list.size ? &port->list : NULL;
    base->max_inline = TW_MLX5_MAX_BLOCKS * MLX5_SEND_WQE_BB - sizeof(struct mlx5_wqe_ctrl_seg) -
                       port->context->av_size - sizeof(__be32) - TW_HEADER_SIZE;
    base->sends_in_place = port->all_memory != NULL;
    base->max_iov = TW_MAX_IOV;
    base->max_zcopy_header = base->max_inline - TW_MAX_IOV * sizeof(struct mlx5_wqe_data_seg);
    base->max_rma = TW_MLX5_MAX_MESSAGE;
    base->atomics32 = base->atomics64 = port->context->has_atomics ? ALL_ATOMICS : 0;
    base->event_fd = port->context->event_fd;
    base->address_length = sizeof(*address);
    memcpy(base->address, address, sizeof(*address));
    base->return_address_length = sizeof(ravh);
    memcpy(base->return_address, &ravh, sizeof(ravh));
}

static int start(struct tw_mlx5_port *port, const struct tw_settings *settings,
                 struct tw_error *error)
{
    port->list.size = tw_min(settings->list_size, port->context->max_tags);
    port->buffer_size = tw_align_up(settings->max_message, TW_CACHE_LINE);
    port->keeps_few_buffers =
        port->context->path_bytes && !port->device->capabilities.has_many_peers;

    const int32_t window = choose_window(port, settings);

    port->credits =
        (struct tw_dc_credits){.pool = &port->pool, .window = window, .low_water = window / 2};
    for (; port->open_parts < PART_COUNT; port->open_parts++)
        if (open_part(port, settings, error))
            return -1;

    tw_mlx5_buffers_post(port);
    if (tw_dc_target_modify(&port->target, IBV_QPS_INIT, error) ||
        tw_dc_target_modify(&port->target, IBV_QPS_RTR, error) ||
        tw_dc_target_get_address(&port->target, &port->credits.own_address, error))
        return -1;
    publish(port);
    return 0;
}

static struct tw_port *open_port(struct tw_transport *transport, struct tw_device *device,
                                 const struct tw_settings *settings, struct tw_error *error)
{
    struct tw_mlx5_device *nic = tw_container_of(device, struct tw_mlx5_device, base);
    struct tw_mlx5_port *port = memalign(_Alignof(struct tw_mlx5_port), sizeof(*port));

    if (!port) {
        tw_error_set_errno(error, "cannot allocate a port");
        return NULL;
    }
    *port = (struct tw_mlx5_port){.base.transport = transport, .must_poll = true, .device = device};
    port->context = nic->open_context(nic, settings->list_size, error);
    if (!port->context) {
        free(port);
        return NULL;
    }
    if (start(port, settings, error)) {
        close_port(&port->base);
        return NULL;
    }
    return &port->base;
}

struct tw_port *tw_mlx5_port_open(struct tw_transport *transport, struct tw_device *device,
                                  const struct tw_settings *settings, struct tw_error *error)
{
    struct tw_port *port = open_port(transport, device, settings, error);

    if (port || error->code != TW_MLX5_REFUSED || settings->list_size == 0)
        return port;

    /* Few sites use the commands for tag matching, so a firmware may well refuse one. */
    static atomic_flag has_warned = ATOMIC_FLAG_INIT; /* UCP opens several interfaces */
    const struct tw_error refusal = *error;
    struct tw_settings without_list = *settings;

    without_list.list_size = 0;
    port = open_port(transport, device, &without_list, error);
    if (port && !atomic_flag_test_and_set(&has_warned))
        ucs_warn("tagwire: the host will do all matching: %s", refusal.text);
    return port;
}
