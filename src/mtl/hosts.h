/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks the launcher about the hosts of this job. */
#pragma once

#include <stdbool.h>

bool tw_mtl_job_has_ranks_elsewhere(void);

/* Whether the job has another host, or could spawn onto one. Its children get the same answer. */
bool tw_mtl_job_has_other_hosts(void);

/* For all ranks of a job, which get one answer: whether each of them is known to be willing. */
bool tw_mtl_job_agrees(bool is_willing);
/* Takes the place of that call in a rank that stands aside whatever the others say. */
void tw_mtl_job_refuse(void);
