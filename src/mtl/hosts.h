/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks the launcher about the hosts of this job. */
#pragma once

#include <stdbool.h>

/* Whether the job has another host, or could spawn onto one. Its children get the same answer. */
bool tw_mtl_job_has_other_hosts(void);

/*
 * For all ranks of a job: whether each of them is willing. Where the launcher keeps no published
 * names, as srun does not, each gets its own answer.
 */
bool tw_mtl_job_agrees(bool is_willing);
