/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens a transport on a device's family, and describes, flushes and closes it. */

#include "base/allocate.h"
#include "port/log.h"
#include "proto/receive.h"
#include "proto/request.h"

#include <inttypes.h>
#include <stdlib.h>

static tw_port_opener *const openers[] = {
    [TW_FAMILY_MLX5] = tw_mlx5_port_open,
    [TW_FAMILY_HNS] = tw_hns_port_open,
    [TW_FAMILY_MLX4] = tw_mlx4_port_open,
};

/* A user who has chosen the size of a message may count on sends below it not to wait. */
static void choose_eager_limit(struct tw_transport *transport, bool is_size_chosen)
{
    const size_t usual = TW_DEFAULT_MAX_MESSAGE - TW_HEADER_SIZE;
    const bool spares_memory = !is_size_chosen && transport->device->capabilities.has_many_peers;

    transport->max_eager = spares_memory ? usual : transport->max_payload;
    if (!is_size_chosen && transport->max_eager > usual)
        transport->paced_up_to = transport->max_eager;
}

struct tw_transport *tw_transport_open(struct tw_device *device, const struct tw_settings *settings,
                                       const struct tw_callbacks *callbacks, struct tw_error *error)
{
    if (tw_settings_check(settings, error))
        return NULL;
    const bool is_size_chosen = settings->max_message != TW_AUTO;
    struct tw_settings fitted = *settings;

    fitted.max_message = tw_settings_max_message(settings, &device->capabilities);
    settings = &fitted;

    struct tw_transport *transport = tw_allocate(sizeof(*transport), error);
    if (!transport)
        return NULL;
    *transport = (struct tw_transport){.max_payload = settings->max_message - TW_HEADER_SIZE,
                                       .callbacks = *callbacks,
                                       .device = device};
    choose_eager_limit(transport, is_size_chosen);
    tw_idle_init(&transport->idle);
    ucs_list_head_init(&transport->waiting);
    ucs_list_head_init(&transport->endpoints);
    ucs_list_head_init(&transport->failed);
    ucs_list_head_init(&transport->cancelled);
    ucs_list_head_init(&transport->fetches);
    ucs_list_head_init(&transport->postponed);
    tw_pool_init(&transport->receives, sizeof(struct tw_user_receive), device);
    tw_pool_init(&transport->requests, sizeof(struct tw_request) + sizeof(uint64_t), device);
    tw_pool_init(&transport->buffers, sizeof(struct tw_request) + settings->max_message, device);
    tw_descriptors_init(transport);

    transport->port = openers[device->family](transport, device, settings, error);
    if (!transport->port) {
        free(transport);
        return NULL;
    }
    transport->max_short =
        tw_min(transport->max_payload, transport->port->sends_in_place
                                           ? SIZE_MAX
                                           : tw_min(transport->port->max_inline, TW_MAX_COPIED));
    transport->max_am_short =
        tw_min(transport->max_payload, sizeof(uint64_t) + transport->max_short);
    if (!tw_posted_init(&transport->posted, transport->port->taglist)) {
        tw_error_set_errno(error, "cannot allocate the host's matcher");
        tw_transport_close(transport);
        return NULL;
    }
    return transport;
}

void tw_transport_close(struct tw_transport *transport)
{
    tw_fetches_discard(transport);
    ucs_list_splice_tail(&transport->endpoints, &transport->failed);
    while (!ucs_list_is_empty(&transport->endpoints))
        tw_endpoint_close(ucs_list_head(&transport->endpoints, struct tw_endpoint, link));
    transport->port->ops->close(transport->port);
    tw_posted_destroy(&transport->posted);
    tw_descriptors_destroy(transport);
    tw_pool_destroy(&transport->buffers);
    tw_pool_destroy(&transport->requests);
    tw_pool_destroy(&transport->receives);
    free(transport->rndv_sends.table);
    free(transport);
}

void tw_transport_get_limits(const struct tw_transport *transport, struct tw_limits *limits)
{
    const struct tw_port *port = transport->port;

    *limits = (struct tw_limits){
        .max_short = transport->max_short,
        .max_am_short = transport->max_am_short,
        .max_payload = transport->max_payload,
        .max_eager = transport->max_eager,
        .usual_piece = transport->paced_up_to ? TW_DEFAULT_MAX_MESSAGE : transport->max_payload,
        .max_am_header = tw_min(port->max_zcopy_header, TW_MAX_COPIED),
        .max_rma = port->max_rma,
        .max_rndv_header = TW_RNDV_HEADER_MAX,
        .max_iov = port->max_iov,
        .max_unregistered_receive = TW_SOFTWARE_RNDV_MAX,
        .max_posted = TW_MAX_POSTED,
        .nic_list_size = port->taglist ? port->taglist->size : 0,
        .max_rq_inline = port->max_rq_inline,
        .address_length = port->address_length + sizeof(__be32),
        .atomics32 = port->atomics32,
        .atomics64 = port->atomics64,
    };
}

void tw_transport_get_address(const struct tw_transport *transport, void *address)
{
    const __be32 max_message = htobe32(transport->max_payload + TW_HEADER_SIZE);

    memcpy(mempcpy(address, transport->port->address, transport->port->address_length),
           &max_message, sizeof(max_message));
}

void tw_transport_print_counters(struct tw_transport *transport, const char *end, FILE *out)
{
    static const struct tw_taglist no_list;
    const struct tw_taglist *list = transport->port->taglist ? transport->port->taglist : &no_list;
    const struct tw_counters *counters = &transport->counters;
    char line[2048] = "";
    FILE *text = fmemopen(line, sizeof(line), "w"); /* one write, since ranks share stderr */

    if (!text)
        return;
    fprintf(text,
            "tagwire: device=%s nic_matched=%" PRIu64 " host_matched=%" PRIu64
            " unexpected=%" PRIu64,
            transport->device->name, counters->nic_matched, counters->host_matched,
            counters->unexpected);
    fprintf(text,
            " tag_add=%" PRIu64 " tag_del=%" PRIu64 " tag_sync=%" PRIu64 " rndv_offloaded=%" PRIu64,
            list->adds, list->dels, list->syncs, counters->rndv_offloaded);
    transport->port->ops->print_counters(transport->port, text);
    fprintf(text, " am=%" PRIu64 " put=%" PRIu64 " get=%" PRIu64 " atomic=%" PRIu64 "%s\n",
            counters->am, counters->put, counters->get, counters->atomic, end);
    fclose(text);
    fputs(line, out);
}

uint64_t tw_transport_count_traffic(const struct tw_transport *transport)
{
    const struct tw_counters *counters = &transport->counters;

    return counters->nic_matched + counters->host_matched + counters->unexpected + counters->am +
           counters->put + counters->get + counters->atomic;
}

size_t tw_transport_count_posted(const struct tw_transport *transport)
{
    return transport->posted.matcher.count;
}

TW_COLD void tw_transport_fault(struct tw_transport *transport, const char *cause)
{
    struct tw_endpoint *endpoint;

    if (!transport->has_fault)
        tw_log_error("%s has failed: %s", transport->device->name, cause);
    transport->has_fault = true;
    while (!ucs_list_is_empty(&transport->endpoints)) {
        endpoint = ucs_list_head(&transport->endpoints, struct tw_endpoint, link);
        endpoint->peer->status = UCS_ERR_IO_ERROR;
        tw_transport_peer_failed(transport, endpoint->peer);
    }
}

ucs_status_t tw_transport_flush(struct tw_transport *transport)
{
    /* UCP takes this for the whole worker's flush, pending requests included. */
    return transport->port->ops->drain(transport->port) && ucs_list_is_empty(&transport->waiting)
               ? UCS_OK
               : UCS_INPROGRESS;
}

void tw_transport_fence(struct tw_transport *transport)
{
    transport->port->ops->fence(transport->port);
}

int tw_transport_event_fd(const struct tw_transport *transport)
{
    return transport->port->event_fd;
}

ucs_status_t tw_transport_arm(struct tw_transport *transport)
{
    if (transport->has_deferred ||
        (transport->dispatch_due && !ucs_list_is_empty(&transport->waiting)))
        return UCS_ERR_BUSY;
    return transport->port->ops->arm(transport->port) ? UCS_OK : UCS_ERR_BUSY;
}
