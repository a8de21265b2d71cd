/* SPDX-License-Identifier: BSD-3-Clause */
/* The receiver's part where the NIC has not done it: read the sender's data, and release it. */
#pragma once

#include "mtl/request.h"

/* The request has its status. An offer of no bytes only releases the sender. */
void tw_mtl_fetch_start(struct tw_mtl_request *request, const struct tw_mtl_offer *offer);
