/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Steps the NIC by hand through random posts, cancels, arrivals and polls.
 *
 * MPI's matching depends only on the order of the messages and the order of the receives, not on
 * how the two interleave. So a plain matcher over those two orders says what must have happened.
 */

#include "softnic/assist.h"
#include "test/harness/node.h"

#define MOST    48 /* messages, and receives, in an episode */
#define ACTIONS 400
#define SENDERS 2
#define LONGEST 5000 /* above the MTU, so that a match can have two CQEs */
#define NONE    UINT32_MAX

struct posting {
    struct receive receive;
    uint64_t tag, mask;
    bool cancelled;
    uint32_t early; /* the unexpected message that was waiting for it */
    uint32_t place; /* among the arrivals, if the transport matched it */
    uint8_t buffer[LONGEST];
};

struct message {
    struct send send;
    uint64_t tag;
    unsigned sender;
    bool waiting; /* handed up, and not yet received */
    uint8_t buffer[LONGEST];
};

static struct world {
    struct node receiver;
    struct node senders[SENDERS];
    struct tw_endpoint endpoints[SENDERS];
    uint64_t seed;
    bool has_phase_rule;
    unsigned sender_count; /* a lone sender may assist, which reports its matches early */

    struct posting postings[MOST];
    struct message messages[MOST];
    uint32_t arrivals[MOST]; /* message ids, as the host saw them come */
    uint32_t posted, sent, arrived;
    unsigned cancels_won, cancels_lost;
} world;

static uint32_t pick(uint32_t bound)
{
    return random_below(&world.seed, bound);
}

static bool matches(const struct posting *posting, const struct message *message)
{
    return ((posting->tag ^ message->tag) & posting->mask) == 0;
}

static void on_unexpected(TW_UNUSED struct node *node, TW_UNUSED uint64_t tag, uint32_t id)
{
    assert_in_range(id, 0, world.sent - 1);
    world.messages[id].waiting = true;
    world.arrivals[world.arrived++] = id;
    if (world.messages[id].send.handle) {
        tw_rndv_cancel(&world.endpoints[world.messages[id].sender], world.messages[id].send.handle);
        world.messages[id].send.done = true;
    }
}

static void on_consumed(struct receive *receive)
{
    tw_container_of(receive, struct posting, receive)->place = world.arrived;
    world.arrivals[world.arrived++] = NONE; /* its data will say which */
}

/* As an MPI library does, it looks among the unexpected messages first. */
static void post(void)
{
    static const uint64_t masks[] = {UINT64_MAX, UINT64_MAX, ~UINT64_C(1), ~UINT64_C(2), 0};
    struct posting *posting = &world.postings[world.posted++];

    posting->tag = pick(4);
    posting->mask = masks[pick(TW_COUNT(masks))];
    posting->cancelled = false;
    posting->early = posting->place = NONE;
    for (uint32_t i = 0; i < world.arrived; i++) {
        const uint32_t id = world.arrivals[i];

        if (id != NONE && world.messages[id].waiting && matches(posting, &world.messages[id])) {
            world.messages[id].waiting = false;
            posting->early = id;
            posting->receive.done = true;
            return;
        }
    }
    node_post(&world.receiver, &posting->receive, posting->tag, posting->mask, posting->buffer,
              LONGEST);
    posting->receive.on_consumed = on_consumed;
}

static void cancel(struct posting *posting)
{
    if (posting->receive.done || posting->cancelled)
        return;
    posting->cancelled = true;
    assert_int_equal(tw_receive_cancel(world.receiver.transport, &posting->receive.context, false),
                     UCS_OK);
}

static void send_message(void)
{
    static const size_t lengths[] = {MESSAGE_LEAST, MESSAGE_LEAST, 100, LONGEST};
    struct message *message = &world.messages[world.sent];
    const size_t length = lengths[pick(TW_COUNT(lengths))];

    message->tag = pick(4);
    message->sender = pick(world.sender_count);
    message->waiting = false;
    message_fill(message->buffer, length, world.sent);
    world.sent += node_send(&world.senders[message->sender], &world.endpoints[message->sender],
                            &message->send, message->tag, message->buffer, length, pick(5) == 0);
}

static void step_commands(void)
{
    const struct tw_mlx5_sq *commands = &node_port(&world.receiver)->commands;
    struct sn_mlx5_qp *qp = commands->handle;

    /* Without the rule every entry is active at once, as it is if the count is always right. */
    if (!world.has_phase_rule && node_has_wqe(qp))
        ((struct tw_mlx5_list_wqe *)tw_mlx5_sq_block(commands, qp->head))->tm.sw_cnt =
            htobe16(qp->attr.rq->unexpected);
    node_execute_wqe(qp);
}

static void step_initiator(const struct node *node)
{
    const struct tw_dc_pool *pool = &node_port(node)->pool;

    node_execute_wqe(pool->dcis[pick(pool->count)].sq.handle);
}

static void step_anything(void)
{
    struct node *sender = &world.senders[pick(world.sender_count)];

    switch (pick(10)) {
    case 0:
    case 1:
        step_commands();
        break;
    case 2:
    case 3:
    case 4:
        step_initiator(sender);
        break;
    case 5:
        sn_port_step(&node_nic(&world.receiver)->port);
        break;
    case 6:
        node_progress(&world.receiver);
        break;
    case 7:
        step_initiator(&world.receiver);
        break;
    case 8:
        sn_port_step(&node_nic(sender)->port);
        node_progress(sender);
        break;
    default:
        if (world.sender_count == 1 && node_nic(sender)->port.links)
            sn_assist(node_nic(sender)->port.links);
    }
}

static bool all_have_arrived(void)
{
    for (uint32_t i = 0; i < world.sent; i++)
        if (!world.messages[i].send.done)
            return false;
    return world.arrived == world.sent;
}

static bool all_are_done(void)
{
    for (uint32_t i = 0; i < world.posted; i++)
        if (!world.postings[i].receive.done)
            return false;
    return true;
}

/* False if a message or a completion has been lost. */
static bool settles(bool (*condition)(void))
{
    for (int steps = 0; steps < 100000 && !condition(); steps++)
        step_anything();
    return condition();
}

static uint32_t received_by(const struct posting *posting)
{
    if (posting->early != NONE)
        return posting->early;
    if (posting->receive.status == UCS_ERR_CANCELED)
        return NONE;
    assert_int_equal(posting->receive.status, UCS_OK);
    const uint32_t id = message_id(posting->buffer, posting->receive.length);
    assert_in_range(id, 0, world.sent - 1);
    return id;
}

/*
 * The reference: each message goes to the first free receive that matches.
 * One cancelled in time never was.
 */
static bool agrees_with_reference(const bool never_was[MOST])
{
    uint32_t expected[MOST] = {0};
    uint32_t next_of[SENDERS] = {0};

    for (uint32_t i = 0; i < world.posted; i++) {
        expected[i] = NONE;
        if (world.postings[i].place != NONE)
            world.arrivals[world.postings[i].place] = received_by(&world.postings[i]);
    }
    for (uint32_t place = 0; place < world.sent; place++) {
        const uint32_t id = world.sender_count == 1 ? place : world.arrivals[place];
        const struct message *message = &world.messages[id];
        uint32_t i = 0;

        assert_true(id >= next_of[message->sender]);
        next_of[message->sender] = id + 1;
        while (i < world.posted &&
               (never_was[i] || expected[i] != NONE || !matches(&world.postings[i], message)))
            i++;
        if (i < world.posted)
            expected[i] = id;
    }
    for (uint32_t i = 0; i < world.posted; i++)
        if (received_by(&world.postings[i]) != expected[i])
            return false;
    return true;
}

static bool run_episode(void)
{
    bool never_was[MOST];

    world.posted = world.sent = world.arrived = 0;
    world.sender_count = 1 + pick(SENDERS);
    for (int action = 0; action < ACTIONS; action++) {
        const uint32_t choice = pick(100);

        if (choice < 10 && world.posted < MOST)
            post();
        else if (choice >= 10 && choice < 20 && world.sent < MOST)
            send_message();
        else if (choice >= 20 && choice < 24 && world.posted > 0)
            cancel(&world.postings[world.posted - 1 - pick(tw_min(world.posted, 4))]);
        else
            step_anything();
    }
    if (!settles(all_have_arrived))
        return false;

    /*
     * The receives that are left are cancelled only to clear the list:
     * no message may have been theirs.
     */
    for (uint32_t i = 0; i < world.posted; i++) {
        never_was[i] = world.postings[i].cancelled;
        cancel(&world.postings[i]);
    }
    if (!settles(all_are_done))
        return false;
    for (uint32_t i = 0; i < world.posted; i++) {
        const bool won = received_by(&world.postings[i]) == NONE;

        world.cancels_won += never_was[i] && won;
        world.cancels_lost += never_was[i] && !won;
        never_was[i] &= won;
    }
    return agrees_with_reference(never_was);
}

static void open_world(unsigned list_size, bool has_phase_rule)
{
    const char *seed = getenv("TAGWIRE_TEST_SEED");
    struct tw_settings settings;

    world = (struct world){.seed = (seed ? strtoull(seed, NULL, 0) : 1) + list_size,
                           .has_phase_rule = has_phase_rule};
    tw_settings_init(&settings);
    settings.list_size = list_size;
    settings.initiators = 2;
    node_open(&world.receiver, &settings, true);
    for (int i = 0; i < SENDERS; i++) {
        node_open(&world.senders[i], &settings, true);
        node_connect(&world.senders[i], &world.endpoints[i], world.receiver.address);
    }

    /* Brings the counts to just below their wrap. */
    for (int i = 0; i < 65000; i++) {
        assert_int_equal(node_send_id(&world.endpoints[0], 0, 0), UCS_OK);
        node_progress(&world.receiver);
        node_progress(&world.senders[0]);
    }
    world.receiver.on_unexpected = on_unexpected;
    node_step_by_hand(&world.receiver);
    for (int i = 0; i < SENDERS; i++)
        node_step_by_hand(&world.senders[i]);
}

static void close_world(void)
{
    for (int i = 0; i < SENDERS; i++)
        node_close(&world.senders[i]);
    node_close(&world.receiver);
}

static void matching_keeps_mpi_order(void **state)
{
    open_world(*(const unsigned *)*state, true);
    for (int episode = 0; episode < 1000; episode++)
        if (!run_episode())
            fail_msg("episode %d differs from the reference", episode);

    /* Each race that the test is for has happened. */
    const struct tw_counters *counters = &world.receiver.transport->counters;
    assert_true(counters->nic_matched > 100 && counters->host_matched > 100 &&
                counters->rndv_offloaded > 10);
    assert_true(world.cancels_won > 100 && world.cancels_lost > 10);
    assert_true(node_nic(&world.receiver)->counters.assisted > 10);
    assert_true(node_nic(&world.receiver)->counters.unexpected > 65536);
    close_world();
}

TEST(it_does_not_without_the_phase_rule)
{
    int episode = 0;

    open_world(127, false);
    world.receiver.transport->has_fault = true; /* it will have one, which need not be logged */
    while (episode < 100 && run_episode())
        episode++;
    assert_in_range(episode, 0, 99);
    close_world();
}

int main(void)
{
    static unsigned sizes[] = {1, 3, 127};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(matching_keeps_mpi_order, &sizes[0]),
        cmocka_unit_test_prestate(matching_keeps_mpi_order, &sizes[1]),
        cmocka_unit_test_prestate(matching_keeps_mpi_order, &sizes[2]),
        cmocka_unit_test(it_does_not_without_the_phase_rule),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
