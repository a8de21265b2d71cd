/* SPDX-License-Identifier: BSD-3-Clause */
/* Zones side by side, so that a range that runs over lands in one that must stay as it is. */

#include "test/fuzz/fuzz.h"

#define ZONE_SIZE 1024

enum zone {
    BELOW,
    WRITABLE,
    READ_ONLY,
    STALE,
    ZONES,
};

static _Alignas(uint64_t) uint8_t zones[ZONES][ZONE_SIZE];
static uint8_t pristine[ZONES][ZONE_SIZE];
static struct tw_device *owner;
static struct tw_mr *mrs[ZONES];
static uint32_t keys[ZONES];

static void register_zone(enum zone zone, unsigned access)
{
    mrs[zone] = must_register(owner, zones[zone], ZONE_SIZE, access);
}

void zones_open(struct tw_device *device, enum zone_keys kind)
{
    const unsigned all = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
                         IBV_ACCESS_REMOTE_ATOMIC;

    owner = device;
    for (size_t i = 0; i < sizeof(pristine); i++)
        pristine[i / ZONE_SIZE][i % ZONE_SIZE] = fuzz_below(256);
    memcpy(zones, pristine, sizeof(zones));
    register_zone(WRITABLE, all);
    register_zone(READ_ONLY, IBV_ACCESS_REMOTE_READ);
    register_zone(STALE, all);
    for (enum zone zone = WRITABLE; zone < ZONES; zone++)
        keys[zone] = kind == LOCAL_KEYS ? mrs[zone]->lkey : mrs[zone]->rkey;
    owner->ops->deregister_memory(owner, mrs[STALE]);
}

void zones_close(void)
{
    owner->ops->deregister_memory(owner, mrs[WRITABLE]);
    owner->ops->deregister_memory(owner, mrs[READ_ONLY]);
}

struct ibv_sge zones_pick(uint32_t longest)
{
    const enum zone zone = fuzz_below(8) ? WRITABLE : fuzz_below(ZONES);
    const uint32_t length = fuzz_below(4) ? 1 + fuzz_below(longest) : longest;
    const int last = ZONE_SIZE - (int)length;
    const int edges[] = {-1, 0, last, last + 1};
    const int offset =
        fuzz_below(4) ? 8 * (int)fuzz_below(last / 8 + 1) : edges[fuzz_below(TW_COUNT(edges))];

    return (struct ibv_sge){(uintptr_t)zones[zone] + offset, length,
                            keys[fuzz_below(16) ? zone : fuzz_below(ZONES)]};
}

bool zones_may_write(const struct ibv_sge *range)
{
    const uint64_t offset = range->addr - (uintptr_t)zones[WRITABLE];

    return range->lkey == keys[WRITABLE] && offset < ZONE_SIZE &&
           offset + range->length <= ZONE_SIZE;
}

void zones_check(bool may_have_written)
{
    if (may_have_written)
        memcpy(zones[WRITABLE], pristine[WRITABLE], ZONE_SIZE);
    if (memcmp(zones, pristine, sizeof(zones)) != 0) /* cmocka's comparison is slow */
        assert_memory_equal(zones, pristine, sizeof(zones));
}
