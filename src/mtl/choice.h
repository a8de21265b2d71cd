/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether the MTL takes this job, or leaves it to another of Open MPI's pmls. */
#pragma once

#include <stdbool.h>

/* The device is known. Every rank comes to the same answer, and one says why it is no. */
bool tw_mtl_choice_takes_job(void);

/* Keeps Open MPI from starting the other pmls. */
void tw_mtl_choice_drop_rivals(void);
