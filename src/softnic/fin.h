/* SPDX-License-Identifier: BSD-3-Clause */
/* The FINs that the NIC sends by itself, queued while a lane is full. */
#pragma once

#include "softnic/port.h"

void sn_fin_send(struct sn_peer *peer, const struct sn_fin *fin, uint32_t source_node);

/* For a transfer that the sender's side finished: the FIN arrives as if SOURCE_NODE had sent it. */
void sn_fin_send_to_self(struct sn_port *port, const struct sn_fin *fin, uint32_t source_node);

void sn_fins_retry(struct sn_port *port);
/* For a closing port: waits a while for room, or the sends that they end would never complete. */
void sn_fins_finish(struct sn_port *port);

/* The FIN that answers the rendezvous request at HEADERS, which came from TARGET to SOURCE_QP. */
void sn_fin_init(struct sn_fin *fin, const void *headers, uint16_t target, uint16_t source_qp);
