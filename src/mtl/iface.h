/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens Tagwire's uct_iface, and publishes its address. */
#pragma once

#include "mtl/mtl.h"

/* On failure these two say why and return an error. Call tw_mtl_iface_close either way. */
int tw_mtl_iface_open_device(void);
int tw_mtl_iface_open(size_t eager_limit);
void tw_mtl_iface_close(void);
