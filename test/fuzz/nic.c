/* SPDX-License-Identifier: BSD-3-Clause */
/* Feeds the software NIC mutated WQEs and packets, on each family. usage: nic [ROUNDS [SEED]] */

#include "test/fuzz/family.h"

static const struct family *family;

static void settle(struct sn_port *port)
{
    for (int step = 0; step < 4; step++)
        sn_port_step(port);
}

TEST(wqes)
{
    struct sn_port *port = family->open();
    unsigned refused = 0;

    for (unsigned round = 0; round < fuzz_rounds; round++) {
        family->recover();
        const bool accepted = family->post();
        settle(port);
        zones_check(accepted);
        refused += !accepted;
    }
    fuzz_require_mix(refused);
    family->close();
}

static size_t compose(struct sn_packet *packet, uint8_t message[FUZZ_LONGEST])
{
    static const uint8_t kinds[] = {
        SN_OP_SEND,
        SN_OP_SEND,
        SN_OP_SEND | SN_IMMEDIATE,
        SN_OP_SEND | SN_FRAGMENT,
        SN_OP_WRITE,
        SN_OP_WRITE_NOTICE | SN_IMMEDIATE,
        SN_OP_ATOMIC,
    };
    const unsigned kind = kinds[fuzz_below(TW_COUNT(kinds))];
    const struct ibv_sge range = zones_pick(kind == SN_OP_ATOMIC ? 8 : FUZZ_LONGEST);
    size_t length = family->compose(message, packet);

    if (kind == SN_OP_WRITE)
        length = range.length;
    if (kind == SN_OP_ATOMIC) {
        const struct sn_atomic atomic = {.operand = 1, .size = 4 << fuzz_below(2)};

        memcpy(message, &atomic, length = sizeof(atomic));
    }
    fuzz_mutate(message, tw_min(length, TW_CACHE_LINE));
    packet->kind = kind | (fuzz_below(4) ? SN_ACKNOWLEDGE : 0);
    packet->length = length;
    packet->message_length = length;
    if (kind == (SN_OP_SEND | SN_FRAGMENT) && fuzz_below(2)) { /* either half of a message */
        packet->message_length = 2 * (packet->length = 64);
        packet->offset = 64 * fuzz_below(2);
    }
    packet->rkey = range.lkey;
    packet->address = range.addr;
    return packet->length;
}

static void send_mutated(struct sn_link *link)
{
    struct sn_packet packet = {.source_node = link->peer->node};
    uint8_t message[FUZZ_LONGEST] = {0};
    const size_t length = compose(&packet, message);
    const struct sn_room room = sn_link_reserve_extended(link, length);
    struct sn_packet *cell = room.packet;

    assert_non_null(cell);
    if (length <= SN_PACKET_INLINE && (packet.kind & (SN_OP_MASK | SN_FRAGMENT)) == SN_OP_SEND) {
        memcpy(packet.bytes, message, length);
    } else {
        packet.kind |= SN_EXTENDED;
        packet.data_position = room.data_position;
        memcpy(sn_packet_data(link->lane, &packet), message, length);
    }
    fuzz_mutate(&packet.kind, offsetof(struct sn_packet, address) + sizeof(packet.address) - 1);
    /* Buffers for messages of gigabytes are right, and only make the sanitizers slow. */
    if ((packet.kind & SN_FRAGMENT) && packet.message_length <= SN_MAX_MESSAGE)
        packet.message_length %= 1 << 20;
    memcpy(&cell->kind, &packet.kind, sizeof(packet) - offsetof(struct sn_packet, kind));
    sn_link_publish(link, cell, cell->kind, cell->length, cell->target, cell->source_qp,
                    cell->source_node);
}

TEST(packets)
{
    struct sn_port *port = family->open();
    struct tw_error error;
    struct sn_peer *self = sn_peer_get(port, port->node, &error);
    struct sn_link link;
    unsigned refused = 0;

    assert_works(!self, error);
    sn_link_open(&link, self);
    assert_true(sn_link_claim(&link));
    for (unsigned round = 0; round < fuzz_rounds; round++) {
        family->recover();
        send_mutated(&link);
        settle(port);
        sn_link_refresh(&link);
        assert_int_equal((uint32_t)link.consumed, link.tail); /* no packet blocks its lane */
        link.data_tail = tw_align_up(link.consumed >> 32, TW_CACHE_LINE);

        const uint64_t answer = atomic_load(&link.lane->answer);
        const bool is_refused = answer >> 32 == link.tail && (uint32_t)answer != SN_OK;
        zones_check(!is_refused);
        refused += is_refused;
    }
    fuzz_require_mix(refused);
    sn_link_close(&link);
    sn_peer_put(self);
    family->close();
}

int main(int argc, char **argv)
{
    static const struct family *const families[] = {&family_mlx5, &family_mlx4, &family_hns};
    const struct CMUnitTest tests[] = {cmocka_unit_test(wqes), cmocka_unit_test(packets)};
    int failures = 0;

    fuzz_start(argc, argv, 50000);
    for (size_t i = 0; i < TW_COUNT(families); i++) {
        family = families[i];
        print_message("%s\n", family->name);
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}
