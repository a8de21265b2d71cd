/* SPDX-License-Identifier: BSD-3-Clause */
/* Which NIC and which GID are preferred, on made-up machines. */

#include "device/verbs.h"
#include "test/harness/unit.h"

#include <arpa/inet.h>
#include <hwloc.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

/* Two packages of two NUMA nodes of one CPU. The test runs on the first of the four. */
static int pretend_machine(void **state TW_UNUSED)
{
    const int own = sched_getcpu();
    char description[128];
    cpu_set_t only;

    CPU_ZERO(&only);
    CPU_SET(own, &only);
    snprintf(description, sizeof(description), "pack:2 numa:2 pu:1(indexes=%d,%d,%d,%d)", own,
             own + 1, own + 2, own + 3);
    return sched_setaffinity(0, sizeof(only), &only) || setenv("HWLOC_SYNTHETIC", description, 1) ||
           setenv("HWLOC_THISSYSTEM", "1", 1);
}

/* A sysfs entry in the current directory, for a NIC beside the Nth of those CPUs. */
static void pretend_nic(struct ibv_device *device, const char *name, int nth)
{
    const int cpu = sched_getcpu() + nth;
    char path[64];

    snprintf(device->ibdev_path, sizeof(device->ibdev_path), "/proc/self/cwd/%s", name);
    assert_int_equal(mkdir(name, 0700), 0);
    snprintf(path, sizeof(path), "%s/device", name);
    assert_int_equal(mkdir(path, 0700), 0);
    snprintf(path, sizeof(path), "%s/device/local_cpus", name);

    FILE *file = fopen(path, "w");

    assert_non_null(file);
    fprintf(file, "%08x", 1u << cpu % 32);
    for (int word = 0; word < cpu / 32; word++)
        fprintf(file, ",00000000");
    fprintf(file, "\n");
    fclose(file);
}

static void the_nearest_nic_comes_first(void **state TW_UNUSED)
{
    struct ibv_device far, also_far, same_package, same_node, outside;
    struct ibv_device *devices[] = {&outside, &far, &same_package, &also_far, &same_node};
    struct ibv_device *const expected[] = {&same_node, &same_package, &far, &also_far, &outside};

    pretend_nic(&same_node, "a", 0);
    pretend_nic(&same_package, "b", 1);
    pretend_nic(&also_far, "c", 2);
    pretend_nic(&far, "d", 3);
    pretend_nic(&outside, "e", 4);
    tw_verbs_sort_nearest_first(devices, TW_COUNT(devices));
    assert_memory_equal(devices, expected, sizeof(expected));
}

static void rings_stay_beside_a_process_whose_nic_is_far(void **state TW_UNUSED)
{
    struct tw_verbs_locality locality = {0};
    struct ibv_device device;
    struct tw_error error;

    pretend_nic(&device, "f", 3);
    assert_int_equal(tw_verbs_locality_init(&locality, &device, &error), 0);
    assert_int_equal(hwloc_bitmap_first(locality.nic_cpus), sched_getcpu() + 3);
    assert_int_equal(hwloc_bitmap_weight(locality.ring_cpus), 1);
    assert_int_equal(hwloc_bitmap_first(locality.ring_cpus), sched_getcpu());
    tw_verbs_locality_cleanup(&locality);
}

static void gids_that_reach_further_rank_higher(void **state TW_UNUSED)
{
    static const struct {
        const char *address;
        enum ibv_gid_type type;
    } rising[] = {
        {"::", IBV_GID_TYPE_ROCE_V2},
        {"fe80::1", IBV_GID_TYPE_ROCE_V1},
        {"::ffff:192.0.2.1", IBV_GID_TYPE_ROCE_V1},
        {"fe80::1", IBV_GID_TYPE_ROCE_V2},
        {"2001:db8::1", IBV_GID_TYPE_ROCE_V2},
        {"::ffff:192.0.2.1", IBV_GID_TYPE_ROCE_V2},
    };
    int before = -1;

    for (size_t i = 0; i < TW_COUNT(rising); i++) {
        struct ibv_gid_entry entry = {.gid_type = rising[i].type};

        assert_int_equal(inet_pton(AF_INET6, rising[i].address, &entry.gid), 1);
        assert_true(tw_verbs_gid_rank(&entry) > before);
        before = tw_verbs_gid_rank(&entry);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nearest_nic_comes_first),
        cmocka_unit_test(rings_stay_beside_a_process_whose_nic_is_far),
        cmocka_unit_test(gids_that_reach_further_rank_higher),
    };

    return cmocka_run_group_tests(tests, pretend_machine, NULL);
}
