/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether the MTL takes this job, or leaves it to another of Open MPI's pmls. */
#pragma once

#include <stdbool.h>

/* Needs the open device. Every rank gets the same answer; if it is no, rank 0 says why. */
bool tw_mtl_choice_takes_job(void);

/* Keeps Open MPI from starting the other pmls. */
void tw_mtl_choice_drop_rivals(void);
