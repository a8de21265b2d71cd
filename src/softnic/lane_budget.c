/* SPDX-License-Identifier: BSD-3-Clause */
/* How many lanes a new inbox has address space for. */

#include "softnic/lane_budget.h"

#include "softnic/layout.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

#define LANES_FOR_OTHER_JOBS 64 /* as many are assumed for a job whose size is unknown */
#define ADDRESS_SPACE_SHARE  32 /* lanes may take one part in so many of ulimit -v */

uint32_t sn_lanes_of_job(void)
{
    const char *ranks = getenv("OMPI_COMM_WORLD_LOCAL_SIZE") ?: getenv("MPI_LOCALNRANKS");

    return 2 * tw_min(ranks ? strtoul(ranks, NULL, 10) : 0, SN_MAX_LANES);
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

/* Whether the limits on System V memory are too low for a host full of the largest inboxes. */
static bool is_shared_memory_capped(void)
{
    const uint64_t largest = 2 * sn_lane_offset(SN_MAX_LANES);
    struct shminfo limits = {0};

    return shmctl(0, IPC_INFO, (struct shmid_ds *)&limits) >= 0 &&
           (limits.shmmax < largest || limits.shmall < largest / getpagesize() * SN_MAX_LANES);
}

uint32_t sn_lane_budget(bool is_memory_locked)
{
    struct rlimit address_space = {0};

    if (!is_overcommit_off() && !is_memory_locked && !is_shared_memory_capped())
        getrlimit(RLIMIT_AS, &address_space);

    const uint64_t affordable =
        address_space.rlim_cur / ADDRESS_SPACE_SHARE / sizeof(struct sn_lane);
    const uint32_t fewest = LANES_FOR_OTHER_JOBS + (sn_lanes_of_job() ?: LANES_FOR_OTHER_JOBS);

    return tw_min(tw_max(affordable, fewest), SN_MAX_LANES);
}
