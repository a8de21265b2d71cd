/* SPDX-License-Identifier: BSD-3-Clause */
/* How many lanes a new inbox has address space for. */

#include "softnic/lane_budget.h"

#include "softnic/layout.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

#define FEWEST_LANES        128
#define ADDRESS_SPACE_SHARE 32 /* lanes may take one part in so many of ulimit -v */

/* Two for each of the job's ranks on this host, and some for the ranks of other jobs. */
static uint64_t lanes_for_job(void)
{
    const char *ranks = getenv("OMPI_COMM_WORLD_LOCAL_SIZE") ?: getenv("MPI_LOCALNRANKS");

    return FEWEST_LANES + 2 * tw_min(ranks ? strtoul(ranks, NULL, 10) : 0, SN_MAX_LANES);
}

static bool is_overcommit_off(void)
{
    const int fd = open("/proc/sys/vm/overcommit_memory", O_RDONLY | O_CLOEXEC);
    char mode;

    if (fd < 0)
        return false;
    const bool is_off = read(fd, &mode, 1) == 1 && mode == '2';

    close(fd);
    return is_off;
}

/* After mlockall, a page is allocated as soon as it is mapped. */
static bool is_memory_locked(void *fresh)
{
    unsigned char resident;

    return mincore(fresh, 1, &resident) == 0 && resident & 1;
}

/* Whether the limits on System V memory are too low for a host full of the largest inboxes. */
static bool is_shared_memory_capped(void)
{
    const uint64_t largest = 2 * sn_lane_offset(SN_MAX_LANES);
    struct shminfo limits = {0};

    return shmctl(0, IPC_INFO, (struct shmid_ds *)&limits) >= 0 &&
           (limits.shmmax < largest || limits.shmall < largest / getpagesize() * SN_MAX_LANES);
}

uint32_t sn_lane_budget(void *fresh)
{
    struct rlimit address_space = {0};

    if (!is_overcommit_off() && !is_memory_locked(fresh) && !is_shared_memory_capped())
        getrlimit(RLIMIT_AS, &address_space);

    const uint64_t affordable =
        address_space.rlim_cur / ADDRESS_SPACE_SHARE / sizeof(struct sn_lane);

    return tw_min(tw_max(affordable, lanes_for_job()), SN_MAX_LANES);
}
