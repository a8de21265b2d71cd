/* SPDX-License-Identifier: BSD-3-Clause */
/* Under Yama, opens this process's memory to its own job and to nothing else. */
#pragma once

#include <sys/types.h>

/* Admits ROOT and its descendants, in place of whoever was admitted before. */
void sn_tracer_admit(pid_t root);

/* Admits what this process's launcher has started. Without a launcher it changes nothing. */
void sn_tracer_admit_job(void);
