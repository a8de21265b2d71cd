/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of connections and their changes of state. Every call needs the manager's lock. */
#pragma once

#include "hns/rc/manager.h"

/* As tw_rc_find. */
struct tw_rc_connection *tw_rc_connection_get(struct tw_rc_manager *manager,
                                              const struct tw_rc_address *address,
                                              struct tw_error *error);
void tw_rc_connection_destroy(struct tw_rc_manager *manager, struct tw_rc_connection *connection);

/* Each does nothing if the connection has come that far. */
int tw_rc_connection_offer(struct tw_rc_manager *manager, struct tw_rc_connection *connection,
                           struct tw_error *error);
int tw_rc_connection_join(struct tw_rc_manager *manager, struct tw_rc_connection *connection,
                          const struct tw_rc_terms *remote, struct tw_error *error);
void tw_rc_connection_ready(struct tw_rc_manager *manager, struct tw_rc_connection *connection);
/* CAUSE may be NULL. */
void tw_rc_connection_end(struct tw_rc_manager *manager, struct tw_rc_connection *connection,
                          const struct tw_error *cause);

void tw_rc_connection_drop_news(struct tw_rc_connection *connection);

/* True if the connection is to another QP of that peer, which the peer must have given up. */
static inline bool tw_rc_connection_is_stale(const struct tw_rc_connection *connection,
                                             const struct tw_rc_terms *remote)
{
    return connection->state >= TW_RC_JOINED && connection->remote.qpn != remote->qpn;
}
