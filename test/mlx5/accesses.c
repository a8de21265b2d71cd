/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Random puts, gets, atomics and sends take effect in the order of their calls, whether each ends
 * at its doorbell or waits for the target.
 */

#include "test/harness/node.h"

enum {
    STEPS = 60000,
    AREA_SIZE = 512,
    ALLOCATIONS = 2,
    AREAS = ALLOCATIONS + 1, /* the last is only registered, so its atomics wait */
    FETCHES = 64,
    ALL_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                 IBV_ACCESS_REMOTE_ATOMIC,
};

static struct area {
    uint8_t *bytes;
    struct tw_mr *mr;
    uint8_t expected[AREA_SIZE];
} areas[AREAS];

/* A get or an atomic whose result is awaited. */
static struct fetch {
    uct_completion_t completion;
    size_t length;
    uint64_t result[AREA_SIZE / sizeof(uint64_t)];
    uint8_t expected[AREA_SIZE];
} fetches[FETCHES];

static struct node origin, target;
static struct tw_endpoint endpoint;
static uint64_t seed;
static unsigned awaited, ended_in_call, ended_later;

static void progress(void)
{
    node_progress(&target);
    node_progress(&origin);
}

#define when_accepted(status, call)                                                                \
    repeat_until(((status) = (call)) != UCS_ERR_NO_RESOURCE, progress())

static void check_fetch(uct_completion_t *completion)
{
    const struct fetch *fetch = tw_container_of(completion, struct fetch, completion);

    assert_int_equal(completion->status, UCS_OK);
    assert_memory_equal(fetch->result, fetch->expected, fetch->length);
    assert_true(awaited-- > 0);
}

static struct fetch *begin_fetch(const uint8_t *expected, size_t length)
{
    static unsigned count;
    struct fetch *fetch = &fetches[count++ % FETCHES];

    repeat_until(fetch->completion.count == 0, progress());
    *fetch = (struct fetch){.completion = {.func = check_fetch, .count = 1}, .length = length};
    memcpy(fetch->expected, expected, length);
    awaited++;
    return fetch;
}

static void note_status(struct fetch *fetch, ucs_status_t status)
{
    if (status == UCS_INPROGRESS) {
        ended_later++;
        return;
    }
    assert_int_equal(awaited, 1); /* it has overtaken no result */
    ended_in_call++;
    tw_completion_invoke(&fetch->completion, status);
}

static void put(struct area *area, size_t at, size_t length)
{
    uint8_t payload[AREA_SIZE];
    ucs_status_t status;

    for (size_t i = 0; i < length; i++)
        area->expected[at + i] = payload[i] = random_below(&seed, 256);
    when_accepted(status, tw_put_short(&endpoint, payload, length, (uintptr_t)area->bytes + at,
                                       area->mr->rkey));
    assert_int_equal(status, UCS_OK);
}

static void unpack(void *to, const void *data, size_t length)
{
    memcpy(to, data, length);
}

static void get(const struct area *area, size_t at, size_t length)
{
    struct fetch *fetch = begin_fetch(area->expected + at, length);
    ucs_status_t status;

    when_accepted(status,
                  tw_get_bcopy(&endpoint, unpack, fetch->result, length,
                               (uintptr_t)area->bytes + at, area->mr->rkey, &fetch->completion));
    note_status(fetch, status);
}

static uint64_t result_of(const struct tw_atomic *atomic, uint64_t old)
{
    const uint64_t results[UCT_ATOMIC_OP_LAST] = {
        [UCT_ATOMIC_OP_ADD] = old + atomic->operand,
        [UCT_ATOMIC_OP_AND] = old & atomic->operand,
        [UCT_ATOMIC_OP_OR] = old | atomic->operand,
        [UCT_ATOMIC_OP_XOR] = old ^ atomic->operand,
        [UCT_ATOMIC_OP_SWAP] = atomic->operand,
        [UCT_ATOMIC_OP_CSWAP] = old == atomic->compare ? atomic->operand : old,
    };

    return results[atomic->op];
}

static void modify(struct area *area, size_t at, unsigned size)
{
    struct fetch *fetch = random_below(&seed, 4) ? begin_fetch(area->expected + at, size) : NULL;
    uint64_t word = 0;
    ucs_status_t status;

    memcpy(&word, area->expected + at, size);
    const struct tw_atomic atomic = {.op = random_below(&seed, UCT_ATOMIC_OP_LAST),
                                     .size = size,
                                     .operand = seed >> (64 - 8 * size),
                                     .compare = le64toh(word) ^ (seed >> 40 & 1),
                                     .address = (uintptr_t)area->bytes + at,
                                     .rkey = area->mr->rkey};

    word = htole64(result_of(&atomic, le64toh(word)));
    memcpy(area->expected + at, &word, size);
    when_accepted(status, tw_atomic(&endpoint, &atomic, fetch ? fetch->result : NULL,
                                    fetch ? &fetch->completion : NULL));
    if (fetch)
        note_status(fetch, status);
    else
        assert_int_equal(status, UCS_OK);
}

static void flush_and_compare(void)
{
    repeat_until(tw_transport_flush(origin.transport) == UCS_OK, progress());
    assert_int_equal(awaited, 0);
    for (unsigned i = 0; i < AREAS; i++)
        assert_memory_equal(areas[i].bytes, areas[i].expected, AREA_SIZE);
}

static void allocate(struct area *area)
{
    struct tw_error error;

    *area = (struct area){0};
    area->mr = target.device->ops->allocate_memory(target.device, AREA_SIZE, ALL_ACCESS,
                                                   (void **)&area->bytes, &error);
    assert_works(!area->mr, error);
}

static void take_step(void)
{
    struct area *area =
        &areas[random_below(&seed, 8) ? random_below(&seed, ALLOCATIONS) : AREAS - 1];
    const size_t length = 1 + random_below(&seed, random_below(&seed, 4) ? 32 : AREA_SIZE);
    const size_t at = random_below(&seed, AREA_SIZE - length + 1);
    const unsigned size = random_below(&seed, 3) ? 8 : 4, choice = random_below(&seed, 200);
    ucs_status_t status;

    if (choice < 60) {
        put(area, at, length);
    } else if (choice < 140) {
        modify(area, at - at % size, size);
    } else if (choice < 150) {
        get(area, at, length);
    } else if (choice < 175) {
        when_accepted(status, node_send_id(&endpoint, 0, 0));
        assert_int_equal(status, UCS_OK);
    } else if (choice < 180) {
        tw_transport_fence(origin.transport);
    } else if (choice < 190) { /* the NICs go on, and their completions wait */
        node_progress(&target);
        sn_port_step(&node_nic(&origin)->port);
        node_port(&origin)->must_poll = true;
    } else if (choice < 199) {
        progress();
    } else {
        flush_and_compare();
        if (area < areas + ALLOCATIONS) { /* its successor may get the same address */
            target.device->ops->free_memory(target.device, area->mr);
            allocate(area);
        }
    }
}

static void run(bool cross_memory)
{
    uint64_t registered[AREA_SIZE / sizeof(uint64_t)] = {0};
    struct tw_error error;

    seed = 1;
    ended_in_call = ended_later = 0;
    node_open(&origin, NULL, cross_memory);
    node_open(&target, NULL, cross_memory);
    node_connect(&origin, &endpoint, target.address);
    for (unsigned i = 0; i < ALLOCATIONS; i++)
        allocate(&areas[i]);
    areas[AREAS - 1] = (struct area){.bytes = (uint8_t *)registered,
                                     .mr = target.device->ops->register_memory(
                                         target.device, registered, AREA_SIZE, ALL_ACCESS, &error)};
    assert_works(!areas[AREAS - 1].mr, error);

    for (unsigned i = 0; i < STEPS; i++)
        take_step();
    flush_and_compare();
    for (unsigned i = 0; i < ALLOCATIONS; i++)
        target.device->ops->free_memory(target.device, areas[i].mr);
    target.device->ops->deregister_memory(target.device, areas[AREAS - 1].mr);
    node_close(&origin);
    node_close(&target);
}

TEST(on_memory_that_is_mapped)
{
    run(true);
    assert_true(ended_in_call > STEPS / 20 && ended_later > STEPS / 50);
}

TEST(where_nothing_is_mapped)
{
    run(false);
    assert_int_equal(ended_in_call, 0);
}

/* A program may poll a flag with gets alone, while the peer needs an answer before it sets it. */
TEST(a_node_that_only_fetches_still_answers)
{
    uint64_t counter = 0, flag;
    struct tw_endpoint back;
    struct tw_error error;
    ucs_status_t status;

    node_open(&origin, NULL, true);
    node_open(&target, NULL, true);
    node_connect(&origin, &endpoint, target.address);
    node_connect(&target, &back, origin.address);
    allocate(&areas[0]);

    struct tw_mr *mr =
        origin.device->ops->register_memory(origin.device, &counter, 8, ALL_ACCESS, &error);

    assert_works(!mr, error);

    const struct tw_atomic add = {UCT_ATOMIC_OP_ADD, 8, 1, 0, (uintptr_t)&counter, mr->rkey};

    for (uint32_t id = 0; id < 100; id++) /* each needs a buffer before the atomic is seen */
        assert_int_equal(node_send_id(&back, 0, id), UCS_OK);
    when_accepted(status, tw_atomic(&back, &add, NULL, NULL));
    for (unsigned i = 0; i < STEPS && counter == 0; i++)
        assert_int_equal(tw_get_bcopy(&endpoint, unpack, &flag, sizeof(flag),
                                      (uintptr_t)areas[0].bytes, areas[0].mr->rkey, NULL),
                         UCS_OK);
    assert_int_equal(counter, 1);
    target.device->ops->free_memory(target.device, areas[0].mr);
    origin.device->ops->deregister_memory(origin.device, mr);
    node_close(&origin);
    node_close(&target);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(on_memory_that_is_mapped),
                                       cmocka_unit_test(where_nothing_is_mapped),
                                       cmocka_unit_test(a_node_that_only_fetches_still_answers)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
