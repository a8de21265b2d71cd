/* SPDX-License-Identifier: BSD-3-Clause */
/* What only the MTL implements, or pml/cm gets wrong. test/mpi has the rest of MPI's rules. */
#pragma once

#include "../mpi/buffer.h"

void case_patterns(void);
void case_persistent(void);
void case_displaced_type(void);
void case_communicators(void);
void case_neighbours(void);
void case_failed_wait(void);
void case_window(void);
void case_threads(void);
void case_threads_freeing(void);
void case_huge(void);
void case_depth(void);
void depth_measure(int depth, int source, bool posted);
