/* SPDX-License-Identifier: BSD-3-Clause */
/* What the environment says about the job that this process belongs to. */
#include "stub/job.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

bool tw_job_asks_for_tagwire(void)
{
    static const char name[] = "tagwire";
    const char *item = getenv("UCX_TLS");

    if (!item || item[0] == '^')
        return false;

    while (*item) {
        size_t length = strcspn(item, ",");
        if (length == strlen(name) && !strncmp(item, name, length))
            return true;
        item += length + (item[length] == ',');
    }
    return false;
}

bool tw_job_spans_hosts(void)
{
    static const struct {
        const char *ranks;
        const char *ranks_here;
    } launchers[] = {
        {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"}, /* Open MPI's mpirun */
        {"PMI_SIZE", "MPI_LOCALNRANKS"},                        /* MPICH's Hydra */
    };

    for (size_t i = 0; i < TW_COUNT(launchers); i++) {
        const char *ranks = getenv(launchers[i].ranks);
        const char *ranks_here = getenv(launchers[i].ranks_here);
        if (ranks && ranks_here)
            return strcmp(ranks, ranks_here) != 0;
    }

    const char *slurm_hosts = getenv("SLURM_STEP_NUM_NODES");
    return slurm_hosts && strcmp(slurm_hosts, "1") != 0;
}
