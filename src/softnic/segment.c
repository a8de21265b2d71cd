/* SPDX-License-Identifier: BSD-3-Clause */
/* Creating a port's shared memory, finding another port's, and telling whether its owner lives. */

#include "softnic/segment.h"

#include "softnic/lane_budget.h"
#include "softnic/taglist.h"
#include "softnic/waker.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWNER_ONLY (S_IRUSR | S_IWUSR)

/* A peer leaves so many lanes mapped, which spares the ranks of most jobs a second mapping. */
#define NEAR_LANES 64

static size_t segment_size(uint32_t lane_count, uint32_t list_slots)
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

static void *map(int id, size_t size)
{
    void *base = shmat(id, NULL, 0);

    if (base == MAP_FAILED)
        return NULL;
    /* A forked child must keep neither the memory nor the life sign of its parent's NIC. */
    madvise(base, size, MADV_DONTFORK);
    madvise(base, size, MADV_DONTDUMP); /* a core dump would allocate every page */
    return base;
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

int sn_segment_create(struct sn_segment *segment, uint32_t lane_count, uint32_t list_slots,
                      struct tw_error *error)
{
    int life_id;

    *segment = (struct sn_segment){.pid = getpid(), .life_sign = create(1, &life_id, error)};
    if (!segment->life_sign)
        return -1;
    segment->lane_count = segment->mapped_lanes = lane_count ?: sn_lane_budget(segment->life_sign);
    segment->size = segment_size(segment->lane_count, list_slots);
    while ((segment->header = create(segment->size, &segment->id, error)) &&
           sn_node(segment->id) == 0)
        sn_segment_detach(segment);
    if (!segment->header) {
        shmdt(segment->life_sign);
        return -1;
    }
    segment->header->identity = (uint64_t)sn_node(segment->id) << 32 | (uint32_t)life_id;
    segment->header->lane_count = segment->lane_count;
    segment->header->list_slots = list_slots;
    return 0;
}

void sn_segment_destroy(struct sn_segment *segment)
{
    atomic_store(&segment->header->closed, true);
    sn_segment_detach(segment);
    shmdt(segment->life_sign);
}

static int report_absence(uint32_t node, struct tw_error *error)
{
    return tw_fail(error, ENOENT,
                   "there is no software NIC %#x: its process has closed it or exited", node);
}

/* An old address may lead to any program's segment, so nothing is written before this. */
static int check_header(const struct sn_segment *segment, uint32_t node, struct tw_error *error)
{
    const struct sn_header *header = segment->header;
    const uint32_t version = atomic_load(&header->version);

    if (version == 0 || sn_identity_node(header->identity) != node)
        return report_absence(node, error);
    if (version != SN_LAYOUT_VERSION)
        return tw_fail(error, EPROTO,
                       "the software NIC of process %d has version %u; this one has %u",
                       segment->pid, version, SN_LAYOUT_VERSION);
    if (header->lane_count > SN_MAX_LANES ||
        segment_size(header->lane_count, header->list_slots) != segment->size)
        return tw_fail(error, EPROTO, "the software NIC of process %d is damaged", segment->pid);
    return sn_life_sign_exists(header->identity) ? 0 : report_absence(node, error);
}

/* The pages from here to gap_end hold nothing but lanes that are not mapped. */
static size_t gap_start(const struct sn_segment *segment)
{
    return page_above(sn_lane_offset(segment->mapped_lanes));
}

static size_t gap_end(const struct sn_segment *segment)
{
    return tw_max(page_below(sn_lane_offset(segment->lane_count)), gap_start(segment));
}

int sn_segment_attach(struct sn_segment *segment, uint32_t node, struct tw_error *error)
{
    struct shmid_ds status;
    const int id = shmctl(sn_node_place(node), SHM_STAT, &status);

    if (id < 0 && errno == EACCES)
        return tw_fail(error, EACCES, "the software NIC %#x belongs to another user", node);
    if (id < 0 || sn_node(id) != node ||
        status.shm_perm.mode % SHM_LOCKED != (SHM_DEST | OWNER_ONLY) ||
        status.shm_segsz < sizeof(struct sn_header))
        return report_absence(node, error);

    *segment = (struct sn_segment){.header = map(id, status.shm_segsz),
                                   .size = status.shm_segsz,
                                   .id = id,
                                   .pid = status.shm_cpid};
    if (!segment->header && (errno == EINVAL || errno == EIDRM))
        return report_absence(node, error);
    if (!segment->header)
        return tw_fail_errno(error, "cannot map the software NIC of process %d (see ulimit -v)",
                             segment->pid);
    if (check_header(segment, node, error)) {
        shmdt(segment->header);
        return -1;
    }
    segment->lane_count = segment->header->lane_count;
    segment->mapped_lanes = tw_min(segment->lane_count, NEAR_LANES);
    unmap(segment->header, gap_start(segment), gap_end(segment));
    return 0;
}

/* Other mappings may have moved into the gap. */
void sn_segment_detach(struct sn_segment *segment)
{
    unmap(segment->header, 0, gap_start(segment));
    unmap(segment->header, gap_end(segment), segment->size);
}

struct sn_lane *sn_segment_map_lane(const struct sn_segment *segment, uint32_t index)
{
    if (index < segment->mapped_lanes)
        return &segment->header->lanes[index];

    /* System V memory can only be attached whole. */
    struct sn_header *whole = map(segment->id, segment->size);

    if (!whole)
        return NULL;
    unmap(whole, 0, page_below(sn_lane_offset(index)));
    unmap(whole, page_above(sn_lane_offset(index + 1)), segment->size);
    return &whole->lanes[index];
}

void sn_segment_unmap_lane(const struct sn_segment *segment, uint32_t index, struct sn_lane *lane)
{
    const size_t lead = sn_lane_offset(index) % getpagesize();

    if (index >= segment->mapped_lanes)
        munmap((uint8_t *)lane - lead, lead + sizeof(*lane));
}

bool sn_life_sign_exists(uint64_t identity)
{
    struct shmid_ds status;

    /* A refusal, as after a change of user, shows that it exists. */
    return shmctl((int32_t)identity, IPC_STAT, &status) == 0 || (errno != EINVAL && errno != EIDRM);
}

TW_COLD void sn_segment_wake_armed(struct sn_header *header)
{
    uint32_t arming = atomic_load(&header->armed);

    /* In this order: a waker that stops between the two must not silence the others. */
    if (sn_waker_wake(header->wake_name))
        atomic_compare_exchange_strong(&header->armed, &arming, 0);
}
