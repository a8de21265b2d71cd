/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens Tagwire's uct_iface through the public UCT API, and publishes its address. */
#pragma once

#include "mtl/mtl.h"

/* These two return an Open MPI error code, having said why. tw_mtl_iface_close follows in any case.
 */
int tw_mtl_iface_find_device(void);
int tw_mtl_iface_open(size_t eager_limit);
void tw_mtl_iface_close(void);
