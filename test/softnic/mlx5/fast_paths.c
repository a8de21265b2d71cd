/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Any sequence of WQEs leaves the same CQEs and the same memory, with the software NIC's fast paths
 * on and off. Each seed makes a script of sends and list operations, some of them malformed, which
 * fills the lane and wraps every ring many times. An argument sets the number of seeds.
 */

#include "softnic/lane.h"
#include "test/harness/rings.h"
#include "test/harness/unit.h"
#include "tm/list_wqe.h"

enum {
    ROUNDS = 250,
    SLOTS = 128,
    MOST_RECEIVES = 48, /* in a round */
    SMALL = SN_PACKET_INLINE - sizeof(struct ibv_tmh),
    LONGEST = SN_MAX_FRAGMENT + 64,
    NARROW = 512,        /* the bytes of memory.in that a second key covers */
    OTHER_NODE = 0x7ffe, /* no inbox gets so high an index */
    MOST_CQES = 1 << 16,
};

struct transcript {
    struct mlx5_cqe64 cqes[2][MOST_CQES]; /* of the receive CQ and of the send CQ */
    size_t counts[2];
    uint64_t states[ROUNDS]; /* a hash of all that is not a CQE */
};

/* How often each case came up while the fast paths were on. */
static struct {
    unsigned sends[SN_MLX5_FAST_LOOPBACK + 1], appends[SN_MLX5_FAST_LOOPBACK + 1]; /* by path */
    unsigned small, batched, longer, longer_batched; /* received on a fast path */
    unsigned batch_calls;
    unsigned send_errors, list_errors, receive_errors, full_lanes, removes, unexpected;
} seen;

static struct {
    uint8_t out[LONGEST + 256];
    uint8_t in[LONGEST + 1024];
} memory;

static struct script {
    struct rings *rings;
    struct transcript *transcript;
    bool is_fast;
    uint64_t seed;
    unsigned oddness;   /* one choice in so many is unusual */
    uint8_t usual_kind; /* of this round's messages */
    bool has_immediates;
    bool forces_loopback;
    uint32_t key, narrow_key, stale_key;
    uint16_t handled; /* unexpected messages */
    uint64_t state;
} script;

static const struct sn_fast_path *fast_path;
static unsigned seeds = 4;

/* A step that leaves its packet goes on to one of the two below. */
static bool count_step(struct sn_port *port, struct sn_lane *lane, struct sn_packet *packet)
{
    const unsigned before = seen.batch_calls;
    unsigned *count = sn_packet_is_small_send(packet) ? &seen.small : &seen.longer;
    const bool is_send = sn_packet_is_whole_send(packet);
    const bool has_worked = fast_path->step_for_packet(port, lane, packet);

    *count += is_send && seen.batch_calls == before;
    return has_worked;
}

static unsigned count_batch(struct sn_port *port, struct sn_packet *first, unsigned most)
{
    const unsigned count = fast_path->receive_batch(port, first, most);

    seen.batch_calls++;
    seen.batched += count > 1 ? count : 0;
    return count;
}

static unsigned count_long(struct sn_port *port, struct sn_lane *lane, struct sn_packet *first,
                           unsigned most)
{
    const unsigned count = fast_path->receive_long(port, lane, first, most);

    seen.batch_calls++;
    seen.longer_batched += count > 1 ? count : 0;
    return count;
}

static uint32_t choose(uint32_t bound)
{
    return random_below(&script.seed, bound);
}

static bool is_odd(void)
{
    return choose(script.oddness) == 0;
}

static void note(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        script.state = (script.state ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
}

static void ring(struct sn_mlx5_qp *qp)
{
    if (!script.is_fast)
        sn_mlx5_qp_doorbell(qp);
    else if (qp->attr.type == SN_MLX5_DCI)
        seen.sends[sn_mlx5_initiator_doorbell(qp)]++;
    else
        seen.appends[sn_mlx5_command_doorbell(qp)]++;
}

/* Now and then it flips a bit of the WQE, or leaves the WQE to the next doorbell. */
static void doorbell(void *handle, TW_UNUSED const void *wqe, unsigned blocks)
{
    struct sn_mlx5_qp *qp = handle;
    const bool sends = qp->attr.type == SN_MLX5_DCI;
    struct tw_mlx5_sq *sq = sends ? &script.rings->initiator : &script.rings->commands;
    uint8_t *bytes = tw_mlx5_sq_block(sq, sq->posted - blocks);
    /* The control segment, the DC key, the target's index and the first count; never the node. */
    static const uint8_t of_send[] = {0, 2, 3, 3, 6, 7, 7, 11, 11, 15, 23, 27, 32, 35, 35};

    if (is_odd() && choose(3) == 0)
        bytes[sends ? of_send[choose(sizeof(of_send))] : choose(MLX5_SEND_WQE_BB)] ^= 1
                                                                                      << choose(8);
    if (!is_odd() || choose(4) > 0)
        ring(qp);
}

/* Takes out the numbers that differ between two ports. */
static void record(unsigned stream, struct mlx5_cqe64 cqe)
{
    const struct rings *rings = script.rings;
    const __be32 node = htobe32(rings->initiator.qpn - sn_qpn_index(rings->initiator.qpn));
    const uint32_t length = be32toh(cqe.byte_cnt);
    size_t *count = &script.transcript->counts[stream];

    if (cqe.op_own & MLX5_INLINE_SCATTER_32) {
        memset((uint8_t *)&cqe + length, 0, sizeof(cqe) / 2 - length);
    } else if (cqe.slid == rings->av.rlid) {
        cqe.slid = UINT16_MAX;
        cqe.flags_rqpn ^= node;
    }
    cqe.sop_drop_qpn ^= node;
    assert_true(*count < MOST_CQES);
    script.transcript->cqes[stream][(*count)++] = cqe;
}

static void take_send_cqes(void)
{
    struct tw_mlx5_cq *cq = &script.rings->send_cq;

    for (const struct mlx5_cqe64 *cqe; (cqe = tw_mlx5_cq_peek(cq)); tw_mlx5_cq_pop(cq))
        record(1, *cqe);
}

static bool take_cqes(void)
{
    struct rings *rings = script.rings;
    const uint32_t before = rings->recv_cq.consumed;

    take_send_cqes();
    for (const struct mlx5_cqe64 *cqe; (cqe = tw_mlx5_cq_peek(&rings->recv_cq));) {
        script.handled += cqe->app_op == TW_MLX5_TM_UNEXPECTED;
        seen.receive_errors += script.is_fast && tw_mlx5_cqe_opcode(cqe) == MLX5_CQE_RESP_ERR;
        record(0, rings_expect(rings, cqe->app_op));
    }
    return rings->recv_cq.consumed != before;
}

/* How much one step does depends on the path, so the NIC is always stepped until it rests. */
static void step(void)
{
    struct rings *rings = script.rings;

    for (unsigned steps = 0; rings->context->ops->step(rings->context); steps++)
        assert_true(steps < 4 * SN_CELLS);
    note(&((struct sn_mlx5_cq *)rings->recv_cq.handle)->arming, sizeof(enum sn_mlx5_arming));
}

static void settle(void)
{
    ring(script.rings->initiator.handle);
    ring(script.rings->commands.handle);
    do
        step();
    while (take_cqes());
}

/* Makes room for a WQE, and resets a queue that has failed. */
static void prepare(struct tw_mlx5_sq *sq, unsigned *errors)
{
    struct tw_mlx5_context *context = script.rings->context;
    struct sn_mlx5_qp *qp = sq->handle;
    struct tw_error error;

    sq->completed = qp->head;
    take_send_cqes(); /* that CQ is no deeper than its queue */
    if (tw_mlx5_sq_room(sq) < TW_MLX5_MAX_BLOCKS) {
        seen.full_lanes += script.is_fast && qp->stall.is_listed;
        settle();
    }
    if (qp->state == IBV_QPS_ERR) {
        *errors += script.is_fast;
        assert_works(context->ops->reset_initiator(context, sq, &error), error);
        sq->posted = 0;
    }
}

static uint8_t list_flags(void)
{
    return is_odd() ? choose(4) * TW_MLX5_LIST_COUNT_VALID : TW_MLX5_LIST_COUNT_VALID;
}

static bool is_free(uint16_t slot)
{
    const struct sn_mlx5_rq *rq = script.rings->srq.handle;

    return sn_tag_phase(rq->list.tags[slot].state) == SN_TAG_FREE;
}

static void post_remove(uint16_t slot)
{
    prepare(&script.rings->commands, &seen.list_errors);
    tw_list_wqe_del(&script.rings->commands, list_flags(), script.handled, slot);
}

static void post_receive(uint64_t tag, uint32_t length)
{
    const struct sn_mlx5_rq *rq = script.rings->srq.handle;
    const uint32_t keys[] = {script.narrow_key, script.stale_key, script.key + 1};
    uint32_t key = is_odd() ? keys[choose(TW_COUNT(keys))] : script.key;
    uint32_t offset = choose(sizeof(memory.in) - LONGEST);
    const uint64_t mask = is_odd() ? ~UINT64_C(3) << choose(3) : UINT64_MAX;

    if (script.oddness == 7 &&
        length <= SMALL) { /* at the edge of a key that a batch has checked */
        key = script.narrow_key;
        offset = NARROW - length - 2 + choose(4);
    }
    if (is_odd())
        length = choose(length + 2);
    prepare(&script.rings->commands, &seen.list_errors);

    const uint8_t flags = list_flags();
    tw_list_wqe_add(&script.rings->commands, flags, script.handled, (rq->next_slot + 1) % SLOTS,
                    tag, mask, tw_mlx5_data_segment((uintptr_t)memory.in + offset, length, key));
}

static uint8_t *put_pointer(uint8_t *next, const uint8_t *data, uint32_t length)
{
    return tw_mlx5_put_pointer(next, (uintptr_t)data, length,
                               is_odd() && choose(4) == 0 ? script.stale_key : script.key);
}

static void post_send(uint64_t tag, uint32_t payload_length, bool is_inline)
{
    static const uint8_t opcodes[] = {IBV_TMH_NO_TAG, IBV_TMH_RNDV, IBV_TMH_FIN, 0x7f};
    struct rings *rings = script.rings;
    struct ibv_tmh tmh = {.opcode = is_odd() ? opcodes[choose(sizeof(opcodes))] : script.usual_kind,
                          .tag = htobe64(tag)};
    uint8_t *message = memory.out + choose(sizeof(memory.out) - LONGEST - sizeof(tmh));
    uint32_t length = is_odd() ? choose(SN_PACKET_INLINE + 2) : sizeof(tmh) + payload_length;
    uint8_t *next;

    /* With room for all its headers, a request would have the NIC read from a random process. */
    if (tmh.opcode == IBV_TMH_RNDV && length >= 3 * sizeof(tmh) && length <= 64)
        length = 2 * sizeof(tmh);
    prepare(&rings->initiator, &seen.send_errors);
    memcpy(message, &tmh, sizeof(tmh));
    for (uint32_t i = sizeof(tmh); i < length; i += 1 + i / 64)
        message[i] = choose(256);

    memset(tw_mlx5_sq_begin(&rings->initiator), 0, sizeof(rings->initiator.scratch));
    uint8_t *wqe = rings_begin(rings, &next);

    if (script.forces_loopback)
        ((struct mlx5_wqe_av *)(next - TW_MLX5_AV_COMPACT))->fl_mlid = 0x80;
    if (is_odd() && choose(2)) {
        ((struct mlx5_wqe_av *)(next - TW_MLX5_AV_COMPACT))->dqp_dct |=
            htobe32(MLX5_EXTENDED_UD_AV);
        next += sizeof(struct mlx5_wqe_av) - TW_MLX5_AV_COMPACT;
    }
    if (length <= 160 && (is_inline && !script.forces_loopback) != is_odd()) {
        next = tw_mlx5_put_inline(next, message, length);
    } else {
        const uint32_t head = tw_min(length, is_odd() ? choose(40) : choose(2) * sizeof(tmh));

        if (head > 0)
            next = tw_mlx5_put_inline(next, message, head);
        next = put_pointer(next, message + head, length - head);
    }

    const unsigned opcode =
        script.has_immediates != (is_odd() && choose(2)) ? MLX5_OPCODE_SEND_IMM : MLX5_OPCODE_SEND;
    const uint8_t flags = is_odd() ? MLX5_WQE_CTRL_CQ_UPDATE : 0;

    tw_mlx5_sq_post(&rings->initiator, wqe, next - wqe, opcode, flags, htobe32(tag + 1));
    if (script.forces_loopback) /* the fast path has received it by now */
        settle();
}

/* A lane may still hold the packets of an earlier owner. */
static void disown_last_packet(void)
{
    const struct sn_link *link = tw_mlx5_soft_nic(script.rings->context)->port.links;

    if (link && link->lane)
        sn_lane_cell(link->lane, link->tail - 1)->source_node = OTHER_NODE;
}

static void play_round(void)
{
    static const unsigned oddnesses[] = {3, 7, 40, 40, 200, 100000};
    /* On either side of a cell, of a long copy, of the MTU and of a packet. */
    static const uint32_t lengths[] = {SMALL + 1, 100, 1007, 1008, 4080, 4081, 8304, 8305};
    const uint32_t length = choose(3) ? choose(SMALL + 1) : lengths[choose(TW_COUNT(lengths))];
    const unsigned receives = choose(MOST_RECEIVES + 1);
    const unsigned sends = choose(12) ? receives + choose(4) : 2 * SN_CELLS;
    const bool is_reversed = choose(4) == 0, is_inline = choose(8) > 0, is_prompt = choose(5) == 0;

    script.oddness = oddnesses[choose(TW_COUNT(oddnesses))];
    script.usual_kind = choose(8) ? IBV_TMH_EAGER : IBV_TMH_NO_TAG;
    script.has_immediates = choose(8) == 0;
    script.forces_loopback = choose(8) == 0;
    if (choose(4) == 0) { /* an unexpected message that software has not seen */
        post_send(UINT32_MAX, 0, true);
        step();
    }
    for (unsigned i = 0; i < receives; i++) {
        post_receive(i, length);
        if (is_odd())
            post_remove(choose(SLOTS));
    }
    if (choose(8) == 0)
        ((struct sn_mlx5_cq *)script.rings->recv_cq.handle)->arming = choose(SN_MLX5_ARMED + 1);
    for (unsigned i = 0; i < sends; i++) {
        post_send(is_odd()      ? choose(receives + 2)
                  : is_reversed ? receives - 1 - i
                                : i,
                  length, is_inline);
        if (is_odd())
            disown_last_packet();
        if (is_prompt || (is_odd() && choose(4) == 0))
            settle();
    }
    settle();
    for (uint16_t slot = 0, clears = choose(8) > 0; clears && slot < SLOTS; slot++)
        if (!is_free(slot))
            post_remove(slot);
    settle();
}

static void play(struct transcript *transcript, uint64_t seed, bool is_fast)
{
    static const struct sn_fast_path counted = {count_step, count_batch, count_long};
    struct rings *rings = rings_create(SLOTS - 1, 512);
    struct tw_device *device = rings->device;
    struct sn_mlx5 *nic = tw_mlx5_soft_nic(rings->context);
    struct sn_model model = *nic->port.model;
    struct tw_mr *whole = must_register(device, &memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE);
    struct tw_mr *narrow = must_register(device, memory.in, NARROW, IBV_ACCESS_LOCAL_WRITE);

    script = (struct script){rings, transcript,         is_fast,
                             seed,  .key = whole->lkey, .stale_key = narrow->lkey};
    device->ops->deregister_memory(device, narrow);
    narrow = must_register(device, memory.in, NARROW, IBV_ACCESS_LOCAL_WRITE);
    script.narrow_key = narrow->lkey;
    memset(&memory, 0, sizeof(memory));
    transcript->counts[0] = transcript->counts[1] = 0;
    fast_path = model.fast_path;
    model.fast_path = is_fast ? &counted : NULL;
    nic->port.model = &model;
    rings->initiator.doorbell = rings->commands.doorbell = doorbell;
    rings_start_target(rings);

    for (unsigned round = 0; round < ROUNDS; round++) {
        play_round();
        note(&memory, sizeof(memory));
        note(rings->buffers, sizeof(rings->buffers));
        note(&nic->counters, sizeof(nic->counters));
        transcript->states[round] = script.state;
    }
    assert_null(rings->context->fault);
    seen.removes += is_fast * (nic->counters.removes - nic->counters.late_removes);
    seen.unexpected += is_fast * nic->counters.unexpected;
    device->ops->deregister_memory(device, narrow);
    device->ops->deregister_memory(device, whole);
    rings_close(rings);
}

static void compare(const struct transcript *off, const struct transcript *on, unsigned seed)
{
    for (unsigned stream = 0; stream < TW_COUNT(on->counts); stream++) {
        for (size_t i = 0; i < tw_min(off->counts[stream], on->counts[stream]); i++) {
            const struct mlx5_cqe64 *expected = &off->cqes[stream][i], *got = &on->cqes[stream][i];

            if (memcmp((const uint8_t *)expected, (const uint8_t *)got, sizeof(*got)) != 0)
                print_error("seed %u: CQE %zu of CQ %u differs\n", seed, i, stream);
            assert_memory_equal(expected, got, sizeof(*got));
        }
        assert_int_equal(off->counts[stream], on->counts[stream]);
    }
    for (unsigned round = 0; round < ROUNDS; round++)
        if (off->states[round] != on->states[round])
            fail_msg("seed %u: memory, counters or events differ in round %u", seed, round);
}

#define assert_seen(count, least)                                                                  \
    (print_message("%8u %s\n", seen.count, #count), assert_true(seen.count >= seeds * (least)))

TEST(the_fast_paths_leave_what_the_general_path_does)
{
    static struct transcript off, on;

    for (unsigned seed = 1; seed <= seeds; seed++) {
        play(&off, seed, false);
        play(&on, seed, true);
        compare(&off, &on, seed);
    }
    assert_seen(sends[SN_MLX5_FAST_SMALL], 1000);
    assert_seen(sends[SN_MLX5_FAST], 1000);
    assert_seen(sends[SN_MLX5_FAST_LOOPBACK], 200);
    assert_seen(appends[SN_MLX5_FAST], 1000);
    assert_seen(small, 100);
    assert_seen(batched, 1000);
    assert_seen(longer, 500);
    assert_seen(longer_batched, 200);
    assert_seen(send_errors, 50);
    assert_seen(list_errors, 50);
    assert_seen(receive_errors, 100);
    assert_seen(full_lanes, 10);
    assert_seen(removes, 100);
    assert_seen(unexpected, 1000);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fast_paths_leave_what_the_general_path_does)};

    if (argc > 1)
        seeds = strtoul(argv[1], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
