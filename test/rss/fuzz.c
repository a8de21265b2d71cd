/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Feeds a channel frames that are right for its state but for a few mutations, each at the very
 * end of readable memory. usage: fuzz [FRAMES [SEED]]
 */

#include "softnic/mlx4/model.h"
#include "test/harness/mlx4_ends.h"

#include <sys/mman.h>
#include <unistd.h>

#define ZONE        4096
#define MAX_PAYLOAD 600
#define MAX_FRAME   (sizeof(struct tw_rss_header) + MAX_PAYLOAD)
#define UNTOUCHED   0xa5

/* Side by side, so that a range that runs over lands in a zone that must stay as it is. */
enum zone {
    BELOW,
    WRITABLE,
    READ_ONLY,
    SINK, /* of the channel's own reads, which use only its middle */
    ZONES,
};

static unsigned long frames = 300000;
static uint64_t seed = 1;
static struct end *end;
static uint8_t (*zones)[ZONE];
static struct tw_mr *keys[ZONES];
static uint8_t *fence; /* an unmapped page starts here */
static unsigned long messages;

static uint32_t below(uint32_t bound)
{
    return random_below(&seed, bound);
}

/* No port has this MAC address, so what the channel answers goes nowhere. */
static void meet_peer(void)
{
    const struct tw_rss_address address = {.id = below(UINT32_MAX),
                                           .mtu = end->channel.address.mtu};

    end_connect(end, &address);
}

static void request_read(void)
{
    const uint32_t length = below(ZONE / 2);
    const struct tw_rss_range range = {.length = htobe32(length)};

    assert_true(tw_rss_transfer_reserve(&end->channel));
    struct tw_rss_transfer *read = tw_rss_transfer_take(end->flow, TW_RSS_READ, end);
    memcpy(read->copied, &range, sizeof(range));
    read->length = read->copied_length = sizeof(range);
    read->entries[read->entry_count++] =
        (struct ibv_sge){(uintptr_t)zones[SINK] + 3 * ZONE / 4 - length, length, keys[SINK]->lkey};
    tw_rss_transfer_submit(read);
}

static struct tw_rss_range draw_range(uint32_t length)
{
    const enum zone zone = below(4) ? WRITABLE : READ_ONLY;
    /* Often at an edge, on either side of it. */
    const int64_t offset = below(2)   ? below(ZONE / 8) * 8
                           : below(2) ? (int64_t)below(9) - 4
                                      : (int64_t)ZONE - length + below(9) - 4;

    return (struct tw_rss_range){htobe64((uintptr_t)zones[zone] + offset),
                                 htobe32(keys[zone]->rkey), htobe32(length)};
}

/* The next piece of a transfer of which LEFT bytes are still to come. */
static size_t draw_piece(struct tw_rss_header *header, size_t prefix, uint32_t left)
{
    const size_t length = tw_min(left, MAX_PAYLOAD - prefix);

    header->flags |= length < left ? TW_RSS_MORE : 0;
    return prefix + length;
}

static size_t draw_payload(struct tw_rss_header *header)
{
    const struct tw_rss_incoming *incoming = &end->flow->incoming;
    const struct tw_rss_transfer *read = end->flow->awaiting.first;
    struct tw_rss_atomic *prefix = (void *)(header + 1);

    switch (header->kind) {
    case TW_RSS_WRITE:
        if (incoming->kind)
            return draw_piece(header, 0, be32toh(incoming->range.length) - incoming->offset);
        prefix->range = draw_range(below(3 * MAX_PAYLOAD));
        return draw_piece(header, sizeof(prefix->range), be32toh(prefix->range.length));
    case TW_RSS_READ:
        prefix->range = draw_range(below(ZONE));
        return sizeof(prefix->range);
    case TW_RSS_ATOMIC:
        prefix->range = draw_range(4 << below(2));
        prefix->operation = below(TW_RSS_OPERATIONS);
        return sizeof(*prefix);
    case TW_RSS_REPLY:
        return draw_piece(header, 0,
                          read ? read->entries[0].length - (incoming->kind ? incoming->offset : 0)
                               : 0);
    default:
        return header->kind < TW_RSS_MESSAGE ? 0 : draw_piece(header, 0, below(2 * MAX_PAYLOAD));
    }
}

static size_t draw_frame(uint8_t *frame)
{
    const struct tw_rss_flow *flow = end->flow;
    const struct tw_rss_address peer = {.id = flow->header.receiver_id};
    struct tw_rss_header *header = (void *)frame;

    memset(frame, (int)below(UNTOUCHED), MAX_FRAME);
    *header = tw_rss_header_between(&peer, &end->channel.address);
    header->kind = flow->incoming.kind && below(16) ? flow->incoming.kind : below(TW_RSS_KINDS);
    if (header->kind == TW_RSS_CLOSE && below(32))
        header->kind = TW_RSS_ACK;
    header->flags = below(8) & ~TW_RSS_MORE;
    header->generation = flow->served_generation + (below(4) == 0);
    header->window = htobe16(below(64));
    header->ack = htobe32(below(4) ? flow->sent : flow->acked);
    header->sequence = htobe32(header->kind == TW_RSS_ACK ? flow->sent
                               : below(16)                ? flow->expected
                                                          : flow->expected + below(8) - 2);

    const size_t length = sizeof(*header) + draw_payload(header);
    header->ip.length = htobe16(length - ETH_HLEN);
    header->udp.length = htobe16(length - ETH_HLEN - sizeof(header->ip));
    return length;
}

static size_t mutate(uint8_t *frame, size_t length)
{
    const size_t formats =
        tw_min(length, sizeof(struct tw_rss_header) + sizeof(struct tw_rss_atomic));

    for (unsigned changes = below(2) ? 0 : 1 + below(3); changes > 0; changes--) {
        uint8_t *byte = &frame[below(formats)];

        *byte = below(2) ? *byte ^ 1u << below(8) : below(2) ? below(256) : below(2) * UINT8_MAX;
    }
    return below(32) ? length : below(length + 1);
}

static void feed(void)
{
    _Alignas(16) uint8_t frame[MAX_FRAME];
    const size_t length = mutate(frame, draw_frame(frame));
    /* A receive buffer is aligned, so up to 7 bytes lie between the frame and the fence. */
    const struct tw_rss_arrival arrival = {fence - tw_align_up(length, 8), length, below(16) > 0,
                                           0};
    struct tw_rss_message message;

    memcpy(arrival.bytes, frame, length);
    if (length >= ETH_HLEN) { /* the model parses frames too */
        const struct sn_mlx4_layers layers = sn_mlx4_parse(arrival.bytes, length);

        sn_mlx4_checksums_verify(arrival.bytes, &layers);
        if (!arrival.is_summed)
            sn_mlx4_checksums_fill(arrival.bytes, length, below(256));
    }
    if (tw_rss_frame_accept(&end->channel, &arrival, &message)) {
        assert_true((uint8_t *)message.data + message.length <= (uint8_t *)arrival.bytes + length);
        messages++;
    }
    for (; end->channel.undelivered; messages++) {
        tw_rss_undelivered_pop(&end->channel, &message);
        assert_true(message.length <= end->channel.options.max_message);
    }
    tw_rss_channel_end_poll(&end->channel);
    end_collect(end);
}

static size_t count_touched(const uint8_t *bytes, size_t length)
{
    size_t count = 0;

    for (size_t i = 0; i < length; i++)
        count += bytes[i] != UNTOUCHED;
    return count;
}

static void register_zone(enum zone zone, unsigned access)
{
    keys[zone] = must_register(end->device, zones[zone], ZONE, access | IBV_ACCESS_REMOTE_READ);
}

TEST(no_frame_reaches_outside_its_ranges)
{
    struct tw_settings settings = end_settings();
    const size_t page = getpagesize();
    uint8_t *pages =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert_int_equal(mprotect(fence = pages + page, page, PROT_NONE), 0);
    assert_non_null(zones = malloc((size_t)ZONES * ZONE));
    memset(zones, UNTOUCHED, (size_t)ZONES * ZONE);
    settings.max_message = 1024;
    settings.mtu = TW_RSS_MIN_MTU;
    end = end_open(&settings, NULL);
    register_zone(WRITABLE,
                  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
    register_zone(READ_ONLY, 0);
    register_zone(SINK, IBV_ACCESS_LOCAL_WRITE);

    for (unsigned long i = 0; i < frames; i++) {
        if (i % 200 == 0 || end->flow->status != UCS_OK)
            meet_peer();
        if (below(8) == 0 && end->flow->requests < 4)
            request_read();
        feed();
    }
    assert_int_equal(count_touched(zones[BELOW], ZONE) + count_touched(zones[READ_ONLY], ZONE), 0);
    assert_int_equal(count_touched(zones[SINK], ZONE / 4), 0);
    assert_int_equal(count_touched(zones[SINK] + 3 * ZONE / 4, ZONE / 4), 0);
    /* The NIC would have refused a reply from outside its local key. */
    assert_int_equal(end->channel.sender.resets, 0);

    /* The frames did get far. */
    const struct tw_rss_counters *counters = &end->channel.counters;
    assert_true(count_touched(zones[WRITABLE], ZONE) > ZONE / 2 &&
                count_touched(zones[SINK], ZONE));
    assert_true(messages && end->finished && end->failed && counters->refused &&
                counters->retransmits && counters->duplicates && counters->out_of_order);
    for (int verdict = 0; verdict < TW_RSS_VALID; verdict++)
        assert_true(counters->dropped[verdict] > 0);

    end->device->ops->deregister_memory(end->device, keys[WRITABLE]);
    end->device->ops->deregister_memory(end->device, keys[READ_ONLY]);
    end->device->ops->deregister_memory(end->device, keys[SINK]);
    end_close(end);
    free(zones);
    munmap(pages, 2 * page);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_frame_reaches_outside_its_ranges)};

    if (argc > 1)
        frames = strtoul(argv[1], NULL, 10);
    if (argc > 2)
        seed = strtoull(argv[2], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
