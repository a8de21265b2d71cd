/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The MTL's own entries in mca_pml, which is Open MPI's table of point-to-point calls. For each
 * call, pml/cm would build a datatype convertor and a request, which costs as much as the transfer
 * of a small message. The calls that have no entry here reach the same code through pml/cm.
 */
#pragma once

#include <stdbool.h>

/* Unless WANTED, it replaces only the call that pml/cm would get wrong. */
int tw_mtl_pml_install(bool wanted);
void tw_mtl_pml_remove(void);
