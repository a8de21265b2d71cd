/* SPDX-License-Identifier: BSD-3-Clause */
/* The scenarios for eager messages and their matching. */

#include "base/compiler.h"
#include "cli/check/features.h"
#include "cli/check/posted.h"
#include "cli/check/request.h"

/* Every bit of a tag and of an immediate value has to travel. */
static uct_tag_t tag_for(size_t length)
{
    return UINT64_C(0xfedcba9800000000) | length;
}

static uint64_t immediate_for(enum tw_call call, size_t length)
{
    static const uint64_t values[] = {0, 1, UINT64_C(1) << 32, UINT64_C(0x8123456789abcdef)};

    return call == TW_EAGER_SHORT ? 0 : values[length % TW_COUNT(values)];
}

static void send_eager(struct tw_node *node, enum tw_call call, size_t length)
{
    tw_request_perform(node, (struct tw_request){.call = call,
                                                 .buffer = tw_buffer_create(node, length, length),
                                                 .tag = tag_for(length),
                                                 .immediate = immediate_for(call, length)});
}

static void take_eager(struct tw_node *node, enum tw_call call, size_t length)
{
    const struct tw_arrival *message = tw_node_take(node, TW_ARRIVED_EAGER);

    tw_require(message->tag == tag_for(length));
    tw_require(message->immediate == immediate_for(call, length));
    tw_require(message->length == length);
    tw_require(tw_pattern_holds(message->data, length, length));
}

void tw_check_eager_unexpected(struct tw_node *node)
{
    for (enum tw_call call = TW_EAGER_SHORT; call <= TW_EAGER_ZCOPY; call++) {
        tw_for_each_length (length, node, call)
            (node->rank == 0 ? send_eager : take_eager)(node, call, length);
    }
}

/* The limit and a byte either side, with and without immediate data, for several laps of a ring. */
void tw_check_rq_inline(struct tw_node *node)
{
    const size_t limit = node->device->limits.max_rq_inline;

    if (limit == 0)
        tw_node_skip("the device does not use it");
    for (size_t i = 0; i < 4 * TW_DEFAULT_RX_DEPTH; i++)
        (node->rank == 0 ? send_eager : take_eager)(node, i % 2 ? TW_EAGER_SHORT : TW_EAGER_BCOPY,
                                                    limit - 1 + i % 3);
}

static void match_eager(struct tw_node *node, enum tw_call call, size_t length, size_t room)
{
    struct tw_posted posted;

    if (node->rank == 0) {
        tw_node_barrier(node);
        send_eager(node, call, length);
        return;
    }
    tw_posted_start(node, &posted, tag_for(length), TW_EXACT, room);
    tw_node_barrier(node);
    tw_posted_expect(node, &posted, tag_for(length), length);
    tw_require(posted.immediate == immediate_for(call, length));
    tw_require(tw_buffer_received(posted.buffer, length, length));
}

void tw_check_eager_expected(struct tw_node *node)
{
    for (enum tw_call call = TW_EAGER_SHORT; call <= TW_EAGER_ZCOPY; call++) {
        tw_for_each_length (length, node, call)
            match_eager(node, call, length, length % 3 ? length : length + 4096);
    }
}

/* Each message takes the oldest receive that fits it, whatever the masks. */
void tw_check_wildcards(struct tw_node *node)
{
    static const struct {
        uct_tag_t tag, mask, gets;
    } receives[] = {
        {0x13, TW_EXACT, 0x13}, {0x20, 0xf0, 0x21},     {0x01, 0x0f, 0x31},
        {0x00, 0x00, 0x44},     {0x21, TW_EXACT, 0x21}, {0x13, TW_EXACT, 0x13},
    };
    static const uct_tag_t sent[] = {0x21, 0x44, 0x13, 0x31, 0x13, 0x21};
    static const size_t lengths[] = {102, 100, 103, 101, 105, 104}; /* 100 + the place in SENT */
    struct tw_posted posted[TW_COUNT(receives)];

    if (node->rank == 0) {
        tw_node_barrier(node);
        for (size_t i = 0; i < TW_COUNT(sent); i++)
            tw_node_send(node, TW_EAGER_BCOPY, sent[i], 100 + i);
        return;
    }
    for (size_t i = 0; i < TW_COUNT(receives); i++)
        tw_posted_start(node, &posted[i], receives[i].tag, receives[i].mask, 2048);
    tw_node_barrier(node);
    for (size_t i = 0; i < TW_COUNT(receives); i++)
        tw_posted_expect(node, &posted[i], receives[i].gets, lengths[i]);
}

/* Progress confirms a cancel, unless it was forced. Either way, a later message is unexpected. */
void tw_check_cancel(struct tw_node *node)
{
    enum {
        TAG = 5,
        LENGTH = 1000
    };
    struct tw_posted plain;
    struct tw_posted forced;

    if (node->rank == 0) {
        tw_node_barrier(node);
        tw_node_send(node, TW_EAGER_BCOPY, TAG, LENGTH);
        return;
    }
    tw_posted_start(node, &plain, TAG, TW_EXACT, LENGTH);
    tw_posted_start(node, &forced, TAG, TW_EXACT, LENGTH);
    tw_require_ok(uct_iface_tag_recv_cancel(node->uct.iface, &forced.context, true));
    tw_require_ok(uct_iface_tag_recv_cancel(node->uct.iface, &plain.context, false));
    tw_require(!plain.done);
    tw_require_status(tw_posted_finish(node, &plain), UCS_ERR_CANCELED);
    tw_node_barrier(node);
    tw_require(tw_node_take(node, TW_ARRIVED_EAGER)->tag == TAG);
    tw_require(!plain.consumed && !forced.consumed && !forced.done);
    tw_require(tw_buffer_received(plain.buffer, 0, 0) && tw_buffer_received(forced.buffer, 0, 0));
}

/* The second half is posted when the list has room again, and must still wait its turn. */
void tw_check_overflow(struct tw_node *node)
{
    enum {
        RECEIVES = 64,
        EARLY = 16,
        TAG = 9
    };
    struct tw_posted posted[RECEIVES];
    const size_t bounds[] = {0, EARLY, RECEIVES};

    for (size_t half = 0; half < 2; half++) {
        for (size_t i = 0; node->rank == 1 && i < RECEIVES / 2; i++)
            tw_posted_start(node, &posted[half * RECEIVES / 2 + i], TAG, i % 3 ? TW_EXACT : 0,
                            2048);
        tw_node_barrier(node);
        for (size_t i = bounds[half]; i < bounds[half + 1]; i++) {
            if (node->rank == 0)
                tw_node_send(node, i % 4 ? TW_EAGER_BCOPY : TW_RNDV_ZCOPY, TAG, 500 + i);
            else
                tw_posted_expect(node, &posted[i], TAG, 500 + i);
        }
    }
}
