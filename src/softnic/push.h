/* SPDX-License-Identifier: BSD-3-Clause */
/* The source's side of an RDMA read; pull.h has the reader's, and says how the two meet. */
#pragma once

#include "softnic/port.h"

/* Starts to serve the lane's pull, if it has a new one. */
void sn_push_begin(struct sn_port *port, uint32_t lane_index);
void sn_pushes_advance(struct sn_port *port);

bool sn_push_holds_staging(const struct sn_port *port, const struct sn_lane *lane);
/* For a reader that has died. */
void sn_push_abandon(struct sn_port *port, uint32_t lane_index);

/* For each rendezvous request, once it is the last packet of LINK. PD is its QP's. */
void sn_push_anticipate(struct sn_link *link, const struct ibv_rvh *rvh, uint32_t pd);
