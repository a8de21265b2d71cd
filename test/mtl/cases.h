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
void case_gaps_order(void);
void case_gaps_calls(void);
void case_gaps_shapes(void);
void case_gaps_memory(void);
void case_gaps_absent_sender(void);
void case_gaps_absent_buffered(void);
void case_spawn(void);
void case_tag_limit(void);
void case_communicator_limit(void);
void case_threads(void);
void case_threads_freeing(void);
void case_threads_reusing(void);
void case_threads_calling_back(void);
void case_huge(void);
void case_depth(void);
void depth_measure(int depth, int source, bool posted);
