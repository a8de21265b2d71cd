/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Eager messages leave the same CQEs and bytes whether or not the software NIC takes its short
 * ways. One seeded script plays both ways, and wraps the lane and the CQ many times.
 */

#include "test/unit/rings.h"
#include "test/unit/unit.h"

enum {
    ROUNDS = 600,
    MOST_PER_ROUND = 48,
    LONGEST = SN_PACKET_INLINE - sizeof(struct ibv_tmh),
    LONGEST_LONG = 8192,
    NARROW = 512, /* the bytes of rings.memory that a second key covers */
    STRAY_TAG = 1000,
    OTHER_NODE = 1,
    MOST_RECORDS = 4 * ROUNDS * MOST_PER_ROUND,
};

struct transcript {
    struct mlx5_cqe64 cqes[MOST_RECORDS];
    uint8_t memory[ROUNDS][sizeof(((struct rings *)0)->memory)];
    size_t count;
    unsigned errors;
};

static struct script {
    struct rings *rings;
    struct transcript *transcript;
    uint64_t seed;
    unsigned oddness; /* one choice in so many is unusual */
    uint32_t narrow_key, stale_key, long_key;
    struct tw_receive receives[MOST_PER_ROUND];
    bool is_listed[MOST_PER_ROUND];
} script;

static struct {
    struct ibv_tmh tmh;
    uint8_t out[LONGEST_LONG];
    uint8_t in[LONGEST_LONG];
} long_message;

static const struct sn_fast_path *true_ways;
static unsigned taken_small, taken_in_runs, taken_long;

static bool count_small(struct sn_port *port, const struct sn_packet *packet)
{
    return true_ways->receive_small(port, packet) && ++taken_small;
}

static unsigned count_run(struct sn_port *port, const struct sn_packet *first, unsigned most)
{
    const unsigned count = true_ways->receive_batch(port, first, most);

    taken_in_runs += count > 1 ? count : 0;
    return count;
}

static bool count_long(struct sn_port *port, const struct sn_packet *packet, const void *data)
{
    return true_ways->receive_long(port, packet, data) && ++taken_long;
}

static uint32_t choose(uint32_t bound)
{
    return random_below(&script.seed, bound);
}

static bool is_odd(void)
{
    return choose(script.oddness) == 0;
}

static void post(unsigned index, uint32_t length)
{
    struct rings *rings = script.rings;
    const uint32_t keys[] = {script.narrow_key, script.stale_key, rings->mr->lkey + 1};
    struct tw_receive *receive = &script.receives[index];

    *receive = (struct tw_receive){
        .match.node = {.tag = index, .mask = is_odd() ? ~UINT64_C(3) : UINT64_MAX},
        .buffer = rings->memory + choose(sizeof(rings->memory) - LONGEST),
        .length = is_odd() ? choose(LONGEST) : length,
        .lkey = is_odd() ? keys[choose(TW_COUNT(keys))] : rings->mr->lkey,
    };
    receive->match.node.tag &= receive->match.node.mask;
    if (script.oddness == 2) { /* at the edge of a key that the run has already checked */
        receive->lkey = script.narrow_key;
        receive->buffer = rings->memory + NARROW - length - 2 + choose(4);
    }
    assert_true(script.is_listed[index] = tw_taglist_add(&rings->list, receive, false));
}

/* It stays in the lane until the next step. */
static void send_small(uint8_t opcode, uint64_t tag, uint32_t length)
{
    struct tw_mlx5_sq *sq = &script.rings->initiator;
    struct {
        struct ibv_tmh tmh;
        uint8_t payload[LONGEST];
    } message = {.tmh = {.opcode = opcode, .tag = htobe64(tag)}};
    uint8_t *next;
    uint8_t *wqe = rings_begin(script.rings, &next);

    for (uint32_t i = 0; i < length; i++)
        message.payload[i] = 1 + choose(255);
    next = tw_mlx5_put_inline(next, &message, sizeof(message.tmh) + length);
    tw_mlx5_sq_post(sq, wqe, next - wqe, MLX5_OPCODE_SEND, 0, 0);
    sq->completed = sq->posted;
}

/* A shared lane can hold another sender's packet. */
static void disturb_lane(void)
{
    const struct sn_link *link = tw_mlx5_soft_nic(script.rings->context)->port.links;

    if (is_odd())
        sn_lane_cell(link->lane, link->tail - 1)->source_node = OTHER_NODE;
}

/* Takes out what differs between two ports, and what lies past inline data. */
static void record(struct mlx5_cqe64 cqe)
{
    const struct rings *rings = script.rings;
    const uint32_t length = be32toh(cqe.byte_cnt);

    if (cqe.op_own & MLX5_INLINE_SCATTER_32) {
        memset((uint8_t *)&cqe + length, 0, sizeof(cqe) / 2 - length);
    } else if (cqe.slid == rings->av.rlid) {
        cqe.slid = 1;
        cqe.flags_rqpn ^= htobe32(rings->initiator.qpn);
    }
    cqe.sop_drop_qpn ^= rings->av.dqp_dct;
    assert_true(script.transcript->count < MOST_RECORDS);
    script.transcript->cqes[script.transcript->count++] = cqe;
    script.transcript->errors += tw_mlx5_cqe_opcode(&cqe) == MLX5_CQE_RESP_ERR;
}

static void take_cqe(uint8_t event)
{
    struct tw_taglist *list = &script.rings->list;
    const struct mlx5_cqe64 cqe = rings_expect(script.rings, event);

    if (event == TW_MLX5_TM_UNEXPECTED) {
        list->handled++;
    } else if (event == TW_MLX5_TM_CONSUMED_MSG || event == TW_MLX5_TM_EXPECTED) {
        script.is_listed[tw_taglist_receive(list, be16toh(cqe.app_info)) - script.receives] = false;
        tw_taglist_complete_receive(list, be16toh(cqe.app_info));
    } else if (event != TW_MLX5_TM_NO_TAG && event != TW_MLX5_TM_CONSUMED) {
        tw_taglist_complete_op(list, &cqe);
        return;
    }
    record(cqe);
}

static void step(void)
{
    for (unsigned steps = 0; script.rings->context->ops->step(script.rings->context); steps++)
        assert_true(steps < SN_CELLS);
}

static void settle(void)
{
    step();
    for (const struct mlx5_cqe64 *cqe; (cqe = tw_mlx5_cq_peek(&script.rings->recv_cq));)
        take_cqe(cqe->app_op);
}

static void play_round(void)
{
    static const unsigned oddnesses[] = {2, 5, 40, 40, 100000};
    const unsigned count = 1 + choose(MOST_PER_ROUND), length = choose(LONGEST + 1);
    const unsigned first_inactive = choose(4) ? count : choose(count);

    script.oddness = oddnesses[choose(TW_COUNT(oddnesses))];
    for (unsigned i = 0; i < count; i++) {
        if (i == first_inactive) {
            send_small(IBV_TMH_EAGER, STRAY_TAG, 0);
            step();
        }
        post(i, length);
    }
    for (unsigned i = 0, is_reversed = choose(4) == 0; i < count; i++) {
        const unsigned tag = is_odd() ? choose(count + 2) : is_reversed ? count - 1 - i : i;
        const uint8_t opcode = is_odd() ? IBV_TMH_NO_TAG : IBV_TMH_EAGER;

        send_small(opcode, tag, is_odd() ? choose(LONGEST + 1) : length);
        disturb_lane();
    }
    /* Every round starts with an empty list. */
    for (unsigned i = 0; i < count; i++) {
        for (settle(); script.is_listed[i]; settle()) {
            assert_true(tw_taglist_sync(&script.rings->list, false));
            send_small(IBV_TMH_EAGER, script.receives[i].match.node.tag, length);
        }
    }
}

/* On either side of the MTU, past which a match has two CQEs. */
static void play_long_message(void)
{
    static const uint32_t lengths[] = {LONGEST + 1, 1007, 1008, 4080, 4081, LONGEST_LONG};
    const uint32_t length = lengths[choose(TW_COUNT(lengths))];
    const bool is_too_short = choose(8) == 0, is_stale = choose(8) == 0;
    struct tw_mlx5_sq *sq = &script.rings->initiator;
    uint8_t *next;
    uint8_t *wqe = rings_begin(script.rings, &next);

    script.receives[0] = (struct tw_receive){.buffer = memset(long_message.in, 0, LONGEST_LONG),
                                             .length = length - is_too_short,
                                             .lkey = is_stale ? script.stale_key : script.long_key};
    assert_true(script.is_listed[0] = tw_taglist_add(&script.rings->list, script.receives, false));
    long_message.tmh.opcode = IBV_TMH_EAGER;
    for (uint32_t i = 0; i < length; i++)
        long_message.out[i] = 1 + choose(255);
    next = tw_mlx5_put_pointer(next, (uintptr_t)&long_message, sizeof(long_message.tmh) + length,
                               script.long_key);
    tw_mlx5_sq_post(sq, wqe, next - wqe, MLX5_OPCODE_SEND, 0, 0);
    sq->completed = sq->posted;
    settle();
    assert_false(script.is_listed[0]);
    for (uint32_t i = 0; i < LONGEST_LONG; i++)
        assert_int_equal(long_message.in[i],
                         i < length && !is_too_short && !is_stale ? long_message.out[i] : 0);
}

static void play(struct transcript *transcript, bool in_runs)
{
    struct rings *rings = rings_create(127, 256);
    struct sn_port *port = &tw_mlx5_soft_nic(rings->context)->port;
    struct tw_mr *mr = must_register(rings->device, rings->memory, NARROW, IBV_ACCESS_LOCAL_WRITE);
    struct tw_mr *long_mr =
        must_register(rings->device, &long_message, sizeof(long_message), IBV_ACCESS_LOCAL_WRITE);
    static const struct sn_fast_path counted = {count_small, count_run, count_long};
    struct sn_model model = *port->model;

    script = (struct script){rings, transcript, .seed = 1, .stale_key = mr->lkey,
                             .long_key = long_mr->lkey};
    rings->device->ops->deregister_memory(rings->device, mr);
    script.narrow_key =
        (mr = must_register(rings->device, rings->memory, NARROW, IBV_ACCESS_LOCAL_WRITE))->lkey;
    true_ways = model.fast_path;
    model.fast_path = in_runs ? &counted : NULL;
    port->model = &model;
    rings_start_target(rings);
    for (unsigned round = 0; round < ROUNDS; round++) {
        play_round();
        play_long_message();
        memcpy(transcript->memory[round], rings->memory, sizeof(rings->memory));
    }
    assert_null(rings->context->fault);
    rings->device->ops->deregister_memory(rings->device, mr);
    rings->device->ops->deregister_memory(rings->device, long_mr);
    rings_close(rings);
}

TEST(runs_leave_what_single_messages_do)
{
    static struct transcript singly, in_runs;

    play(&singly, false);
    play(&in_runs, true);
    print_message("%zu CQEs, %u errors, %u from runs\n", singly.count, singly.errors,
                  taken_in_runs);
    assert_true(singly.errors > ROUNDS && taken_in_runs > singly.count / 5);
    assert_true(taken_small > 0 && taken_long > ROUNDS / 2);
    for (size_t i = 0; i < singly.count; i++)
        assert_memory_equal(&singly.cqes[i], &in_runs.cqes[i], sizeof(singly.cqes[i]));
    assert_int_equal(singly.count, in_runs.count);
    for (unsigned round = 0; round < ROUNDS; round++)
        assert_memory_equal(singly.memory[round], in_runs.memory[round], sizeof(singly.memory[0]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_leave_what_single_messages_do)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
