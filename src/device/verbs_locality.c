/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks hwloc where the process and the NICs are. */

#include "device/verbs_locality.h"

#include <hwloc.h>
#include <hwloc/linux.h>
#include <limits.h>
#include <sys/mman.h>

static int load_topology(hwloc_topology_t *topology)
{
    if (hwloc_topology_init(topology))
        return -1;
    /* The x86 back end would move the thread across every core. */
    hwloc_topology_set_components(*topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(*topology) == 0)
        return 0;
    hwloc_topology_destroy(*topology);
    *topology = NULL;
    return -1;
}

unsigned tw_core_count(void)
{
    hwloc_topology_t topology;

    if (load_topology(&topology))
        return 1;

    const int cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);

    hwloc_topology_destroy(topology);
    return cores > 0 ? cores : 1;
}

static void find_process(hwloc_topology_t topology, hwloc_cpuset_t cpus)
{
    if (hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD))
        hwloc_bitmap_fill(cpus);
    hwloc_bitmap_and(cpus, cpus, hwloc_topology_get_topology_cpuset(topology));
}

/* A NIC that does not say where it is counts as beside every CPU. */
static void find_nic(hwloc_topology_t topology, const struct ibv_device *device,
                     hwloc_cpuset_t cpus)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/device/local_cpus", device->ibdev_path);
    if (hwloc_linux_read_path_as_cpumask(path, cpus) || hwloc_bitmap_iszero(cpus))
        hwloc_bitmap_copy(cpus, hwloc_topology_get_complete_cpuset(topology));
}

/*
 * Twice the depth of the smallest part of the machine that holds the process and the NIC, and 1
 * more if they share a CPU. A NIC outside the job's cgroup is the furthest.
 */
static int nearness(hwloc_topology_t topology, hwloc_const_cpuset_t process,
                    const struct ibv_device *device, hwloc_cpuset_t scratch)
{
    find_nic(topology, device, scratch);
    hwloc_bitmap_and(scratch, scratch, hwloc_topology_get_topology_cpuset(topology));
    if (hwloc_bitmap_iszero(scratch))
        return -1;

    const int shares = hwloc_bitmap_intersects(scratch, process);

    hwloc_bitmap_or(scratch, scratch, process);
    return 2 * hwloc_get_obj_covering_cpuset(topology, scratch)->depth + shares;
}

static void sort(hwloc_topology_t topology, struct ibv_device **devices, int count,
                 hwloc_cpuset_t process, hwloc_cpuset_t scratch)
{
    int scores[count];

    find_process(topology, process);
    for (int i = 0; i < count; i++) {
        struct ibv_device *device = devices[i];
        const int score = nearness(topology, process, device, scratch);
        int place = i;

        for (; place > 0 && scores[place - 1] < score; place--) {
            scores[place] = scores[place - 1];
            devices[place] = devices[place - 1];
        }
        scores[place] = score;
        devices[place] = device;
    }
}

void tw_verbs_sort_nearest_first(struct ibv_device **devices, int count)
{
    hwloc_topology_t topology;

    if (count < 2 || load_topology(&topology))
        return;

    hwloc_cpuset_t process = hwloc_bitmap_alloc();
    hwloc_cpuset_t scratch = hwloc_bitmap_alloc();

    if (process && scratch)
        sort(topology, devices, count, process, scratch);
    hwloc_bitmap_free(scratch);
    hwloc_bitmap_free(process);
    hwloc_topology_destroy(topology);
}

int tw_verbs_locality_init(struct tw_verbs_locality *locality, const struct ibv_device *device,
                           struct tw_error *error)
{
    locality->nic_cpus = hwloc_bitmap_alloc();
    locality->ring_cpus = hwloc_bitmap_alloc();
    if (!locality->nic_cpus || !locality->ring_cpus || load_topology(&locality->topology))
        return tw_fail_errno(error, "hwloc cannot read the machine's topology");
    find_nic(locality->topology, device, locality->nic_cpus);

    /* The CPU waits for each access to a ring and the NIC does not, so the process comes first. */
    find_process(locality->topology, locality->ring_cpus);
    if (hwloc_bitmap_intersects(locality->ring_cpus, locality->nic_cpus))
        hwloc_bitmap_and(locality->ring_cpus, locality->ring_cpus, locality->nic_cpus);
    return 0;
}

void tw_verbs_locality_cleanup(struct tw_verbs_locality *locality)
{
    hwloc_bitmap_free(locality->ring_cpus);
    hwloc_bitmap_free(locality->nic_cpus);
    if (locality->topology)
        hwloc_topology_destroy(locality->topology);
}

void tw_verbs_locality_describe(const struct tw_verbs_locality *locality, FILE *out)
{
    char nic[128];
    char rings[128];

    hwloc_bitmap_list_snprintf(nic, sizeof(nic), locality->nic_cpus);
    hwloc_bitmap_list_snprintf(rings, sizeof(rings), locality->ring_cpus);
    fprintf(out, "  locality: beside CPUs %s; rings in the memory of CPUs %s\n", nic, rings);
}

void *tw_verbs_ring_alloc(const struct tw_verbs_locality *locality, size_t size)
{
    /* hwloc's own allocator turns to malloc when the topology comes from a file. */
    void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (ring == MAP_FAILED)
        return NULL;
    hwloc_set_area_membind(locality->topology, ring, size, locality->ring_cpus, HWLOC_MEMBIND_BIND,
                           0);
    /* Before Linux 5.12, a write after a fork would move the page away from under the NIC. */
    madvise(ring, size, MADV_DONTFORK);
    return ring;
}

void tw_verbs_ring_free(void *ring, size_t size)
{
    if (ring)
        munmap(ring, size);
}
