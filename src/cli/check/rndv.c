/* SPDX-License-Identifier: BSD-3-Clause */
/* The scenarios for rendezvous. */

#include "cli/check/features.h"
#include "cli/check/posted.h"
#include "cli/check/request.h"

#include <sys/uio.h>
#include <unistd.h>

void tw_check_rndv_expected(struct tw_node *node)
{
    struct tw_posted posted;

    tw_for_each_length (length, node, TW_RNDV_ZCOPY) {
        if (node->rank == 0) {
            tw_node_barrier(node);
            tw_node_send(node, TW_RNDV_ZCOPY, length, length);
            continue;
        }
        tw_posted_start(node, &posted, length, TW_EXACT, length % 3 ? length : length + 4096);
        tw_node_barrier(node);
        tw_posted_expect(node, &posted, length, length);
        tw_require(posted.immediate == 0);
        tw_require(tw_buffer_received(posted.buffer, length, length));
    }
}

static void fetch_unexpected(struct tw_node *node, size_t length)
{
    const struct tw_arrival *offer = tw_node_take(node, TW_ARRIVED_RNDV);
    struct tw_buffer *buffer = tw_buffer_create(node, length, TW_BLANK);

    tw_require(offer->tag == length && offer->remote_length == length);
    tw_require(offer->length == TW_RNDV_HEADER_LENGTH);
    tw_require(tw_pattern_holds(offer->data, offer->length, TW_RNDV_HEADER_SEED));
    tw_request_perform(
        node, (struct tw_request){.call = TW_GET_ZCOPY, .buffer = buffer, .remote = offer->remote});
    tw_require(tw_buffer_received(buffer, length, length));
}

/* As under UCP: the receiver reads the data itself, and the sender then drops its request. */
void tw_check_rndv_unexpected(struct tw_node *node)
{
    tw_for_each_length (length, node, TW_RNDV_ZCOPY) {
        if (node->rank == 1) {
            fetch_unexpected(node, length);
            tw_node_barrier(node);
            continue;
        }

        struct tw_request request = {
            .call = TW_RNDV_ZCOPY, .buffer = tw_buffer_create(node, length, length), .tag = length};

        tw_request_start(node, &request);
        tw_node_barrier(node);
        tw_require_ok(uct_ep_tag_rndv_cancel(node->ep, request.handle));
        tw_node_flush(node, node->ep);
        tw_require(!request.done);
    }
}

/* Of two requests, the first finds a receive, which may be shorter than its header. */
void tw_check_rndv_software(struct tw_node *node)
{
    struct tw_posted posted;

    tw_for_each_length (length, node, TW_RNDV_REQUEST) {
        if (node->rank == 0) {
            tw_node_barrier(node);
            tw_node_send(node, TW_RNDV_REQUEST, length, length);
            tw_node_send(node, TW_RNDV_REQUEST, length, length);
            continue;
        }
        tw_posted_start(node, &posted, length, TW_EXACT, length % 2 ? 4096 : 8);
        tw_node_barrier(node);
        tw_require_ok(tw_posted_finish(node, &posted));
        tw_require(posted.software_rndv && posted.tag == length && posted.length == length);
        tw_require(tw_pattern_holds(posted.header, length, length));

        const struct tw_arrival *second = tw_node_take(node, TW_ARRIVED_RNDV);

        tw_require(second->tag == length && second->length == length && !second->remote.address);
        tw_require(tw_pattern_holds(second->data, length, length));
    }
}

/* Both ranks get the same answer. */
static bool ranks_can_read_each_other(struct tw_node *node)
{
    struct {
        long pid;
        void *address;
    } peer = {getpid(), node};
    char byte;

    tw_node_exchange(node, &peer, &peer, sizeof(peer));

    bool own = process_vm_readv((pid_t)peer.pid, &(struct iovec){&byte, 1}, 1,
                                &(struct iovec){peer.address, 1}, 1, 0) == 1;
    bool peers;

    tw_node_exchange(node, &own, &peers, sizeof(own));
    return own && peers;
}

static void require_nic_on_its_own(struct tw_node *node)
{
    const struct tw_survey *device = node->device;

    if (!device->limits.nic_list_size)
        tw_node_skip("the host does the matching");
    if (device->capabilities.is_host_local && !device->cross_memory)
        tw_node_skip("UCX_TAGWIRE_CROSS_MEMORY is off");
    if (device->capabilities.is_host_local && !ranks_can_read_each_other(node))
        tw_node_skip("the kernel refuses cross-process reads");
}

/* The first round is a warm-up, in which the receiver does make progress. */
void tw_check_rndv_overlap(struct tw_node *node)
{
    enum {
        LENGTH = 1 << 20
    };
    struct tw_posted posted;

    require_nic_on_its_own(node);
    for (uct_tag_t round = 0; round < 2; round++) {
        if (node->rank == 0) {
            tw_node_barrier(node);
            tw_node_send(node, TW_RNDV_ZCOPY, round, LENGTH);
            tw_node_barrier(node);
            continue;
        }
        tw_posted_start(node, &posted, round, TW_EXACT, LENGTH);
        uct_worker_progress(node->uct.worker);
        for (int i = 0; i < 2; i++)
            (round ? tw_node_barrier_without_progress : tw_node_barrier)(node);
        if (round > 0)
            tw_require(tw_pattern_holds(posted.buffer->data, LENGTH, round));
        tw_posted_expect(node, &posted, round, LENGTH);
    }
}
