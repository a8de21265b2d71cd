/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * src/proto builds UCT's operations on a port, once for all families: eager and rendezvous sends,
 * posted receives, puts, gets, atomics and pending requests. It may use src/port, tm/, src/device,
 * src/base and UCT's public types, but none of UCX's private ABI. This header is its interface.
 *
 * Calls behave as the UCT calls of the same names. A memh is a struct tw_mr, an unpacked rkey is
 * the 32-bit key, and a packed one is that key in big-endian order. Data handed to a callback is
 * valid only during it, unless it is flagged as a descriptor. One thread at a time may use a
 * transport and its endpoints.
 */
#pragma once

#include "device/device.h"
#include "port/atomic.h"
#include "port/settings.h"

#include <ucs/datastruct/list.h>
#include <uct/api/uct.h>

struct tw_transport;
struct tw_peer;

/* A user embeds this in its own endpoint, and leaves the fields alone. */
struct tw_endpoint {
    struct tw_peer *peer;
    uint8_t gate; /* enum tw_send_gate: whether sends must queue behind pending requests */
    bool failure_reported;
    /* A short eager message below this needs no check. It is 0 where send_to_self takes them. */
    uint32_t routine_below;
    uct_pending_req_t *first_pending;
    uct_pending_req_t *last_pending;
    ucs_list_link_t waiting_link;
    ucs_list_link_t link;
};

struct tw_callbacks {
    void *argument; /* passed to active_message and endpoint_failed */
    void (*active_message)(void *argument, uint8_t id, void *data, size_t length);
    /* Once per endpoint, from progress. Its requests in flight complete with STATUS as well. */
    void (*endpoint_failed)(void *argument, struct tw_endpoint *endpoint, ucs_status_t status);

    /* Both may be NULL where no peer sends tagged messages. */
    uct_tag_unexp_eager_cb_t unexpected_eager;
    void *unexpected_eager_argument;
    uct_tag_unexp_rndv_cb_t unexpected_rndv;
    void *unexpected_rndv_argument;
    size_t rx_headroom; /* before the data of a descriptor that the user may keep */

    /* UCP has a matcher of its own, which gets some matched messages (hand_back.c). */
    bool consumer_is_ucp;
    /* A message to oneself may be received within its send, as with UCX's `self` transport. */
    bool receives_within_sends;
    /* The user expects a short or packed put to land only once it flushes, or its target polls. */
    bool flushes_puts;
    /* Receives UCP's empty unexpected message with TAG (acknowledge.c). NULL except under MPI. */
    void (*discard)(void *argument, uct_tag_t tag);
    void *discard_argument;
};

struct tw_limits {
    size_t max_short;     /* payload of a short put or tagged message */
    size_t max_am_short;  /* with its 8-byte header */
    size_t max_payload;   /* payload of a bcopy call, or of a zcopy send with its header */
    size_t max_eager;     /* the most that a tagged message should have without a rendezvous */
    size_t usual_piece;   /* max_payload, cut to that of UCX's sm unless the user has chosen it */
    size_t max_am_header; /* of tw_am_zcopy */
    size_t max_rma;       /* of a zcopy put or get, a rendezvous and a posted receive */
    size_t max_rndv_header;
    size_t max_iov;                  /* but a rendezvous and a posted receive take only one */
    size_t max_unregistered_receive; /* up to here a posted receive needs no memh */
    size_t max_posted; /* receives; those past the NIC's list are matched on the host */
    size_t nic_list_size;
    size_t max_rq_inline; /* payload of a tagged message that arrives inside its WQE, or 0 */
    size_t address_length;
    uint64_t atomics32; /* a bit for each uct_atomic_op_t */
    uint64_t atomics64;
};

struct tw_transport *tw_transport_open(struct tw_device *device, const struct tw_settings *settings,
                                       const struct tw_callbacks *callbacks,
                                       struct tw_error *error);
void tw_transport_close(struct tw_transport *transport);

void tw_transport_get_limits(const struct tw_transport *transport, struct tw_limits *limits);
void tw_transport_get_address(const struct tw_transport *transport, void *address);
/* Prints the "tagwire: device=..." line with END at its end, in one write. */
void tw_transport_print_counters(struct tw_transport *transport, const char *end, FILE *out);
/* Tagged messages received, and other operations started. */
uint64_t tw_transport_count_traffic(const struct tw_transport *transport);
size_t tw_transport_count_posted(const struct tw_transport *transport);

unsigned tw_transport_progress(struct tw_transport *transport);
ucs_status_t tw_transport_flush(struct tw_transport *transport);
void tw_transport_fence(struct tw_transport *transport);
int tw_transport_event_fd(const struct tw_transport *transport);
/* UCS_OK, or UCS_ERR_BUSY when progress has work. */
ucs_status_t tw_transport_arm(struct tw_transport *transport);

/* ADDRESS is of a transport with the same family and wire version. */
int tw_endpoint_open(struct tw_endpoint *endpoint, struct tw_transport *transport,
                     const void *address, struct tw_error *error);
void tw_endpoint_close(struct tw_endpoint *endpoint);
bool tw_endpoint_leads_to(const struct tw_endpoint *endpoint, const void *address);
ucs_status_t tw_endpoint_flush(struct tw_endpoint *endpoint, unsigned flags,
                               uct_completion_t *completion);
ucs_status_t tw_endpoint_check(struct tw_endpoint *endpoint);

/* Always accepts the request. */
void tw_pending_add(struct tw_endpoint *endpoint, uct_pending_req_t *request);
void tw_pending_purge(struct tw_endpoint *endpoint, uct_pending_purge_callback_t callback,
                      void *argument);

ucs_status_t tw_am_short(struct tw_endpoint *endpoint, uint8_t id, uint64_t header,
                         const void *payload, size_t length);
ucs_status_t tw_am_short_iov(struct tw_endpoint *endpoint, uint8_t id, const uct_iov_t *iov,
                             size_t count);
ssize_t tw_am_bcopy(struct tw_endpoint *endpoint, uint8_t id, uct_pack_callback_t pack,
                    void *argument);
ucs_status_t tw_am_zcopy(struct tw_endpoint *endpoint, uint8_t id, const void *header,
                         size_t header_length, const uct_iov_t *iov, size_t count,
                         uct_completion_t *completion);

ucs_status_t tw_put_short(struct tw_endpoint *endpoint, const void *payload, size_t length,
                          uint64_t address, uct_rkey_t rkey);
ssize_t tw_put_bcopy(struct tw_endpoint *endpoint, uct_pack_callback_t pack, void *argument,
                     uint64_t address, uct_rkey_t rkey);
ucs_status_t tw_put_zcopy(struct tw_endpoint *endpoint, const uct_iov_t *iov, size_t count,
                          uint64_t address, uct_rkey_t rkey, uct_completion_t *completion);
ucs_status_t tw_get_bcopy(struct tw_endpoint *endpoint, uct_unpack_callback_t unpack,
                          void *argument, size_t length, uint64_t address, uct_rkey_t rkey,
                          uct_completion_t *completion);
ucs_status_t tw_get_zcopy(struct tw_endpoint *endpoint, const uct_iov_t *iov, size_t count,
                          uint64_t address, uct_rkey_t rkey, uct_completion_t *completion);

/* With a NULL RESULT the old value is dropped, and the call gives UCS_OK with no completion. */
ucs_status_t tw_atomic(struct tw_endpoint *endpoint, const struct tw_atomic *atomic, void *result,
                       uct_completion_t *completion);

ucs_status_t tw_eager_short(struct tw_endpoint *endpoint, uct_tag_t tag, const void *payload,
                            size_t length);
ssize_t tw_eager_bcopy(struct tw_endpoint *endpoint, uct_tag_t tag, uint64_t immediate,
                       uct_pack_callback_t pack, void *argument);
ucs_status_t tw_eager_zcopy(struct tw_endpoint *endpoint, uct_tag_t tag, uint64_t immediate,
                            const uct_iov_t *iov, size_t count, uct_completion_t *completion);

ucs_status_ptr_t tw_rndv_zcopy(struct tw_endpoint *endpoint, uct_tag_t tag, const void *header,
                               size_t header_length, const uct_iov_t *iov, size_t count,
                               uct_completion_t *completion);
void tw_rndv_cancel(struct tw_endpoint *endpoint, void *handle);
/* The header may be up to TW_SOFTWARE_RNDV_MAX bytes long. */
ucs_status_t tw_rndv_request(struct tw_endpoint *endpoint, uct_tag_t tag, const void *header,
                             size_t header_length);

/* Small receives and host matches complete with inline data, which the callback copies out. */
ucs_status_t tw_receive_post(struct tw_transport *transport, uct_tag_t tag, uct_tag_t mask,
                             const uct_iov_t *iov, size_t count, uct_tag_context_t *context);
ucs_status_t tw_receive_cancel(struct tw_transport *transport, uct_tag_context_t *context,
                               bool force);
/* From now on the host does all matching. False until progress has emptied the NIC's list. */
bool tw_transport_leave_list(struct tw_transport *transport);
/* Sets those two callbacks, which exist only once UCP has opened its worker. */
void tw_transport_set_discard(struct tw_transport *transport, void (*discard)(void *, uct_tag_t),
                              void *argument);
