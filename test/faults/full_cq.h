/* SPDX-License-Identifier: BSD-3-Clause */
/* The transport sizes its CQs so that none overruns. This makes one do so all the same. */
#pragma once

#include <uct/api/uct.h>

/* For an idle iface on a software device: its next arrival finds no room. */
void receive_cq_fill(uct_iface_h iface);
