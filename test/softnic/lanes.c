/* SPDX-License-Identifier: BSD-3-Clause */
/* Every sender gets a whole lane of its own, and an inbox costs only what is used of it. */

#include "softnic/lane_budget.h"
#include "softnic/request.h"
#include "test/harness/node.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

#define MIB (1 << 20)

static struct node receiver, sender;
static struct sn_peer *peer;
static struct sn_link links[SN_MAX_LANES + 1];
static unsigned link_count;

static int set_up(TW_UNUSED void **state)
{
    struct tw_error error;

    node_open(&receiver, NULL, true);
    node_open(&sender, NULL, true);
    peer = sn_peer_get(&node_nic(&sender)->port, node_nic(&receiver)->port.node, &error);
    assert_works(!peer, error);
    return 0;
}

static int tear_down(TW_UNUSED void **state)
{
    while (link_count > 0)
        sn_link_close(&links[--link_count]);
    sn_peer_put(peer);
    node_close(&sender);
    node_close(&receiver);
    return 0;
}

/* Stands for one more sender. */
static struct sn_link *add_link(void)
{
    sn_link_open(&links[link_count], peer);
    return &links[link_count++];
}

static enum sn_status send_id(struct sn_link *link, uint32_t id)
{
    const struct tw_dc_address *address = (void *)receiver.address;
    struct {
        struct ibv_tmh tmh;
        uint32_t id;
    } __attribute__((packed)) message = {{.opcode = IBV_TMH_EAGER, .tag = htobe64(id)}, id};
    const struct sn_request request = {
        .kind = SN_OP_SEND,
        .target = sn_qpn_index(be32toh(address->number)),
        .source_node = peer->port->node,
        .length = sizeof(message),
        .local = {&(struct iovec){&message, sizeof(message)}, 1},
    };

    return sn_request_execute(link, &request, &(struct sn_cursor){0});
}

/* From the list of mappings, which under QEMU leaves out QEMU's own. */
static size_t address_space(void)
{
    FILE *file = fopen("/proc/self/maps", "re");
    char line[PATH_MAX + 256], *end;
    size_t size = 0;

    assert_non_null(file);
    while (fgets(line, sizeof(line), file)) {
        size -= strtoul(line, &end, 16);
        size += strtoul(end + 1, NULL, 16);
    }
    fclose(file);
    return size;
}

/* Without the pages of libraries, whose size depends on the UCX. */
static size_t resident_memory(void)
{
    FILE *file = fopen("/proc/self/status", "re");
    size_t size = 0;
    char line[256];

    assert_non_null(file);
    while (fgets(line, sizeof(line), file))
        if (strstr(line, "RssAnon:") || strstr(line, "RssShmem:"))
            size += strtoul(strchr(line, ':') + 1, NULL, 10) * 1024;
    fclose(file);
    return size;
}

/* Through a mapping of its own, since QEMU refuses mincore on protected pages. */
static size_t resident_lanes(void)
{
    const struct sn_inbox *inbox = &node_nic(&receiver)->port.inbox;
    static unsigned char pages[sizeof(struct sn_lane) / SN_PAGE * 2 * SN_MAX_LANES];
    const size_t count = sn_lane_offset(inbox->lane_count) / getpagesize();
    void *whole = shmat(inbox->id, NULL, 0);
    size_t resident = 0;

    assert_int_equal(mincore(whole, count * getpagesize(), pages), 0);
    shmdt(whole);
    for (size_t i = 0; i < count; i++)
        resident += pages[i] & 1;
    return resident * getpagesize();
}

TEST(each_sender_has_a_lane_and_one_too_many_is_told)
{
    const uint32_t count = peer->inbox.lane_count;

    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(send_id(add_link(), i), SN_OK);
    repeat_until(receiver.unexpected == count, node_progress(&receiver));
    assert_null(node_port(&sender)->context->fault);

    assert_int_equal(send_id(add_link(), 0), SN_AGAIN);
    assert_non_null(strstr(node_port(&sender)->context->fault ?: "", "no lane"));
    node_port(&sender)->context->fault = NULL;
}

TEST(a_lane_is_given_out_again_only_when_it_is_empty)
{
    assert_int_equal(send_id(add_link(), 0), SN_OK);
    sn_link_close(&links[--link_count]);

    struct sn_link *next = add_link();
    for (uint32_t i = 0; i < SN_CELLS; i++)
        assert_int_equal(send_id(next, i), SN_OK);
    repeat_until(atomic_load(&next->header->owners[0]) == 0, node_progress(&receiver));
    repeat_until(receiver.unexpected == 1 + SN_CELLS, node_progress(&receiver));
    assert_true(sn_link_claim(add_link()));
    assert_int_equal(links[1].lane_index, 0);
}

TEST(unused_lanes_take_no_memory)
{
    for (int polls = 0; polls < 10000; polls++)
        node_progress(&receiver);
    assert_in_range(resident_lanes(), 1, 4 * MIB); /* a huge page or two at most */
}

TEST(locking_all_memory_commits_no_unused_lanes_or_keys)
{
    const size_t before = resident_memory();
    struct sn_inbox inbox;
    struct tw_error error;

    if (mlockall(MCL_CURRENT | MCL_FUTURE) || resident_memory() < before + MIB) {
        print_message("mlockall is refused (see ulimit -l), or a sanitizer ignores it\n");
        skip();
    }
    assert_works(sn_inbox_attach(&inbox, peer->node, &error), error);
    for (uint32_t i = 0; i <= inbox.mapped_lanes; i++)
        assert_int_equal(send_id(add_link(), i), SN_OK);
    repeat_until(receiver.unexpected == link_count, node_progress(&receiver));
    const size_t locked = resident_memory();
    volatile char *later = mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const size_t with_later = resident_memory();

    munlockall();
    munmap((void *)later, MIB);
    sn_inbox_detach(&inbox);
    assert_in_range(resident_lanes(), 1, 12 * sizeof(struct sn_lane));
    assert_in_range(locked - before, 1, 24 * MIB + 24 * sizeof(struct sn_lane)); /* for two ports */
    assert_in_range(with_later - locked, MIB / 2, 2 * MIB); /* the program's setting still holds */
}

TEST(a_peer_maps_few_lanes_and_gives_them_back)
{
    const size_t before = address_space();
    struct sn_inbox inbox;
    struct tw_error error;

    assert_works(sn_inbox_attach(&inbox, peer->node, &error), error);
    const uint32_t last = inbox.lane_count - 1;
    struct sn_lane *lane = sn_inbox_map_lane(&inbox, last);

    assert_non_null(lane);
    assert_in_range(address_space() - before, MIB, 10 * MIB);
    lane->spare_staging[SN_SPARE_STAGING_SIZE - 1] = 7;
    sn_inbox_open_lanes(&node_nic(&receiver)->port.inbox, last + 1);
    assert_int_equal(
        node_nic(&receiver)->port.inbox.header->lanes[last].spare_staging[SN_SPARE_STAGING_SIZE -
                                                                          1],
        7);
    sn_inbox_unmap_lane(&inbox, last, lane);
    sn_inbox_detach(&inbox);
    assert_in_range(address_space(), 0, before + sizeof(*lane) - 1);
}

TEST(a_reader_finds_the_spare_staging_of_a_far_lane_and_no_other)
{
    while (link_count <= peer->inbox.mapped_lanes)
        assert_true(sn_link_claim(add_link()));
    const struct sn_link *far = &links[link_count - 1];
    const size_t offset = sn_lane_offset(far->lane_index) + offsetof(struct sn_lane, spare_staging);

    assert_ptr_equal(sn_link_staging(far, offset, SN_SPARE_STAGING_SIZE), far->lane->spare_staging);
    assert_null(sn_link_staging(far, offset, SN_SPARE_STAGING_SIZE + 1));
    assert_null(sn_link_staging(far, offset + sizeof(struct sn_lane), SN_SPARE_STAGING_SIZE));
}

TEST(where_untouched_memory_is_charged_the_job_decides)
{
    struct rlimit usual;

    getrlimit(RLIMIT_AS, &usual);
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "300", true);
    setrlimit(RLIMIT_AS, &(struct rlimit){100 * MIB, usual.rlim_max});
    const uint32_t lanes = sn_lane_budget(false);

    setrlimit(RLIMIT_AS, &usual);
    unsetenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    assert_in_range(lanes, 2 * 300, 3 * 300);
}

TEST(an_address_that_leads_to_another_programs_memory_is_no_port)
{
    const int id = shmget(IPC_PRIVATE, sn_list_offset(1), 0600);
    void *memory = shmat(id, NULL, 0);
    struct sn_inbox inbox;
    struct tw_error error;

    assert_int_equal(shmctl(id, IPC_RMID, NULL), 0);
    memset(memory, SN_LAYOUT_VERSION, SN_PAGE);
    assert_int_not_equal(sn_inbox_attach(&inbox, sn_node(id), &error), 0);
    assert_int_equal(error.code, ENOENT);
    shmdt(memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_sender_has_a_lane_and_one_too_many_is_told),
        CASE(a_lane_is_given_out_again_only_when_it_is_empty),
        CASE(unused_lanes_take_no_memory),
        CASE(locking_all_memory_commits_no_unused_lanes_or_keys),
        CASE(a_peer_maps_few_lanes_and_gives_them_back),
        CASE(a_reader_finds_the_spare_staging_of_a_far_lane_and_no_other),
        cmocka_unit_test(where_untouched_memory_is_charged_the_job_decides),
        cmocka_unit_test(an_address_that_leads_to_another_programs_memory_is_no_port),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
