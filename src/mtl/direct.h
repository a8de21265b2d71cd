/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Takes MPI's common sends and receives straight from Open MPI's table of point-to-point calls.
 * For each, pml/cm would build a datatype convertor and a request, which costs as much as the
 * transfer of a small message. Whatever is not taken here reaches the same code through pml/cm.
 */
#pragma once

#include <stdbool.h>

/* Unless WANTED, it takes only what pml/cm would get wrong. */
int tw_mtl_direct_install(bool wanted);
void tw_mtl_direct_remove(void);
