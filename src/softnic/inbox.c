/* SPDX-License-Identifier: BSD-3-Clause */
/* Creating a port's shared memory, finding another port's, and telling whether its owner lives. */

#include "softnic/inbox.h"

#include "softnic/lane_budget.h"
#include "softnic/taglist.h"
#include "softnic/waker.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWNER_ONLY (S_IRUSR | S_IWUSR)

/* A peer leaves the first lanes mapped, which spares the ranks of most jobs a second mapping. */
#define FEWEST_NEAR_LANES 8
#define MOST_NEAR_LANES   64

static size_t inbox_size(uint32_t lane_count, uint32_t list_slots)
{
    return sn_list_offset(lane_count) + sn_taglist_size(list_slots);
}

static size_t page_above(size_t offset)
{
    return tw_align_up(offset, (size_t)getpagesize());
}

static size_t page_below(size_t offset)
{
    return offset - offset % getpagesize();
}

static void unmap(void *base, size_t start, size_t end)
{
    if (start < end)
        munmap((uint8_t *)base + start, end - start);
}

/* Whether mlockall(MCL_FUTURE) is in force, so that the kernel fills each new mapping at once. */
static bool are_mappings_filled(void)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned char resident = 0;

    if (page != MAP_FAILED) {
        mincore(page, 1, &resident);
        munmap(page, 1);
    }
    return resident & 1;
}

/* System V memory can only be attached whole, so under mlockall it is locked as it is touched. */
static void *attach_unfilled(int id)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    const bool is_deferred = are_mappings_filled() && mlockall(MCL_FUTURE | MCL_ONFAULT) == 0;
    void *base = shmat(id, NULL, 0);

    if (is_deferred)
        mlockall(MCL_FUTURE);
    pthread_mutex_unlock(&lock);
    return base;
}

static void *map(int id, size_t size)
{
    void *base = attach_unfilled(id);

    if (base == MAP_FAILED)
        return NULL;
    /* A forked child must keep neither the memory nor the life sign of its parent's NIC. */
    madvise(base, size, MADV_DONTFORK);
    madvise(base, size, MADV_DONTDUMP); /* a core dump would allocate every page */
    return base;
}

/* The pages from here to gap_end hold only lanes that this process may not touch. */
static size_t gap_start(const struct sn_inbox *inbox)
{
    return page_above(sn_lane_offset(inbox->mapped_lanes));
}

static size_t gap_end(const struct sn_inbox *inbox)
{
    return tw_max(page_below(sn_lane_offset(inbox->lane_count)), gap_start(inbox));
}

static int protect(const struct sn_inbox *inbox, size_t start, size_t end, int protection)
{
    return mprotect((uint8_t *)inbox->header + start, end - start, protection);
}

static void *create(size_t size, int *id, struct tw_error *error)
{
    *id = shmget(IPC_PRIVATE, size, OWNER_ONLY | SHM_NORESERVE);
    if (*id < 0) {
        tw_error_set_errno(error,
                           "cannot create %zu bytes of System V shared memory for the "
                           "software NIC (see kernel.shmmni, shmall and shmmax)",
                           size);
        return NULL;
    }
    void *base = map(*id, size);

    if (!base)
        tw_error_set_errno(error, "cannot map the software NIC's %zu bytes (see ulimit -v)", size);
    shmctl(*id, IPC_RMID, NULL);
    return base;
}

int sn_inbox_create(struct sn_inbox *inbox, uint32_t lane_count, uint32_t list_slots, uint16_t host,
                    struct tw_error *error)
{
    int life_id;

    *inbox = (struct sn_inbox){.pid = getpid(), .life_sign = create(1, &life_id, error)};
    if (!inbox->life_sign)
        return -1;
    inbox->lane_count = lane_count ?: sn_lane_budget(are_mappings_filled());
    inbox->mapped_lanes = tw_min(inbox->lane_count, SN_MOST_POLLED_LANES);
    inbox->size = inbox_size(inbox->lane_count, list_slots);
    while ((inbox->header = create(inbox->size, &inbox->id, error)) && sn_node(inbox->id) == 0)
        munmap(inbox->header, inbox->size);
    if (!inbox->header) {
        shmdt(inbox->life_sign);
        return -1;
    }
    protect(inbox, gap_start(inbox), gap_end(inbox), PROT_NONE);
    inbox->header->identity =
        (uint64_t)(host ? sn_hosted_node(inbox->id, host) : sn_node(inbox->id)) << 32 |
        (uint32_t)life_id;
    inbox->header->lane_count = inbox->lane_count;
    inbox->header->list_slots = list_slots;
    return 0;
}

void sn_inbox_destroy(struct sn_inbox *inbox)
{
    atomic_store(&inbox->header->closed, true);
    munmap(inbox->header, inbox->size);
    shmdt(inbox->life_sign);
}

TW_COLD uint32_t sn_inbox_open_lanes(struct sn_inbox *inbox, uint32_t used)
{
    const uint32_t count = tw_min(tw_power_of_two_at_least(used), inbox->lane_count);

    if (protect(inbox, 0, page_above(sn_lane_offset(count)), PROT_READ | PROT_WRITE) == 0)
        inbox->mapped_lanes = count;
    return tw_min(used, inbox->mapped_lanes);
}

static int report_absence(uint32_t node, struct tw_error *error)
{
    return tw_fail(error, ENOENT,
                   "there is no software NIC %#x: its process has closed it or exited", node);
}

/*
 * An old address may now lead to another program's memory, so nothing is written before this check.
 */
static int check_header(const struct sn_inbox *inbox, uint32_t node, struct tw_error *error)
{
    const struct sn_header *header = inbox->header;
    const uint32_t version = atomic_load(&header->version);

    if (version == 0 || sn_identity_node(header->identity) != node)
        return report_absence(node, error);
    if (version != SN_LAYOUT_VERSION)
        return tw_fail(error, EPROTO,
                       "the software NIC of process %d has version %u; this one has %u", inbox->pid,
                       version, SN_LAYOUT_VERSION);
    if (header->lane_count > SN_MAX_LANES ||
        inbox_size(header->lane_count, header->list_slots) != inbox->size)
        return tw_fail(error, EPROTO, "the software NIC of process %d is damaged", inbox->pid);
    return sn_life_sign_exists(header->identity) ? 0 : report_absence(node, error);
}

/* Returns the id of the segment at PLACE, whoever owns it. QEMU knows only the first call. */
static int find_segment(uint32_t place, struct shmid_ds *status)
{
    const int id = shmctl((int)place, SHM_STAT, status);

    return id < 0 && errno == EACCES ? shmctl((int)place, SHM_STAT_ANY, status) : id;
}

int sn_inbox_attach(struct sn_inbox *inbox, uint32_t node, struct tw_error *error)
{
    struct shmid_ds status;
    int id = find_segment(sn_node_place(node), &status);
    const bool is_hosted = sn_node_place(node) >= SN_FIRST_HOST && (id < 0 || sn_node(id) != node);

    if (is_hosted)
        id = find_segment(node >> SN_PLACE_BITS, &status);
    if (node == 0 || id < 0 || (!is_hosted && sn_node(id) != node) ||
        status.shm_perm.mode % SHM_LOCKED != (SHM_DEST | OWNER_ONLY) ||
        status.shm_segsz < sizeof(struct sn_header))
        return report_absence(node, error);

    *inbox = (struct sn_inbox){.header = map(id, status.shm_segsz),
                               .size = status.shm_segsz,
                               .id = id,
                               .pid = status.shm_cpid};
    if (!inbox->header && (errno == EINVAL || errno == EIDRM))
        return report_absence(node, error);
    if (!inbox->header && errno == EACCES)
        return tw_fail(error, EACCES, "the software NIC %#x belongs to another user", node);
    if (!inbox->header)
        return tw_fail_errno(error, "cannot map the software NIC of process %d (see ulimit -v)",
                             inbox->pid);
    if (check_header(inbox, node, error)) {
        shmdt(inbox->header);
        return -1;
    }
    inbox->lane_count = inbox->header->lane_count;
    inbox->mapped_lanes = tw_min(
        inbox->lane_count, tw_min(tw_max(sn_lanes_of_job(), FEWEST_NEAR_LANES), MOST_NEAR_LANES));
    unmap(inbox->header, gap_start(inbox), gap_end(inbox));
    return 0;
}

/* Leaves out the gap, where other mappings may have been placed since. */
void sn_inbox_detach(struct sn_inbox *inbox)
{
    unmap(inbox->header, 0, gap_start(inbox));
    unmap(inbox->header, gap_end(inbox), inbox->size);
}

struct sn_lane *sn_inbox_map_lane(const struct sn_inbox *inbox, uint32_t index)
{
    if (index < inbox->mapped_lanes)
        return &inbox->header->lanes[index];

    struct sn_header *whole = map(inbox->id, inbox->size);

    if (!whole)
        return NULL;
    unmap(whole, 0, page_below(sn_lane_offset(index)));
    unmap(whole, page_above(sn_lane_offset(index + 1)), inbox->size);
    return &whole->lanes[index];
}

void sn_inbox_unmap_lane(const struct sn_inbox *inbox, uint32_t index, struct sn_lane *lane)
{
    const size_t lead = sn_lane_offset(index) % getpagesize();

    if (index >= inbox->mapped_lanes)
        munmap((uint8_t *)lane - lead, lead + sizeof(*lane));
}

bool sn_life_sign_exists(uint64_t identity)
{
    struct shmid_ds status;

    /* A refusal, as after a change of user, shows that it exists. */
    return shmctl((int32_t)identity, IPC_STAT, &status) == 0 || (errno != EINVAL && errno != EIDRM);
}

TW_COLD void sn_inbox_wake_armed(struct sn_header *header)
{
    uint32_t arming = atomic_load(&header->armed);

    /* The flag is cleared last, so that other peers still try if this one stops in between. */
    if (sn_waker_wake(header->wake_name))
        atomic_compare_exchange_strong(&header->armed, &arming, 0);
}
