/* SPDX-License-Identifier: BSD-3-Clause */
/* The FINs that the NIC sends by itself, queued while a lane is full. */
#pragma once

#include "softnic/port.h"

bool sn_fin_allocate_spare(struct sn_port *port);

/*
 * Sets memory aside for the port's next FIN. Work that will owe a FIN must wait until this
 * succeeds.
 */
static inline bool sn_fin_reserve(struct sn_port *port)
{
    return port->spare_fin || sn_fin_allocate_spare(port);
}

void sn_fin_send(struct sn_peer *peer, const struct sn_fin *fin, uint32_t source_node);

/* For a transfer that the sender's side finished: the FIN arrives as if SOURCE_NODE had sent it. */
void sn_fin_send_to_self(struct sn_port *port, const struct sn_fin *fin, uint32_t source_node);

void sn_fins_retry(struct sn_port *port);
/* For a closing port: the FINs go now, without waiting, or their sends would never complete. */
void sn_fins_finish(struct sn_port *port);

/* The FIN that answers the rendezvous request at HEADERS, which came from TARGET to SOURCE_QP. */
void sn_fin_init(struct sn_fin *fin, const void *headers, uint16_t target, uint16_t source_qp);
