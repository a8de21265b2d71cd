/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of connections and their changes of state. */

#include "hns/rc/connection.h"

#include "hns/rc/call.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

struct tw_rc_connection *tw_rc_connection_get(struct tw_rc_manager *manager,
                                              const struct tw_rc_address *address,
                                              struct tw_error *error)
{
    ucs_list_link_t *bucket = &manager->buckets[address->token.bytes[0] % TW_RC_BUCKETS];
    struct tw_rc_connection *connection;

    ucs_list_for_each (connection, bucket, link)
        if (memcmp(&connection->address, address, sizeof(*address)) == 0)
            return connection;

    connection = manager->ops->allocate(manager);
    if (!connection) {
        tw_error_set(error, ENOMEM, "cannot allocate a connection");
        return NULL;
    }
    connection->address = *address;
    ucs_list_add_tail(bucket, &connection->link);
    return connection;
}

void tw_rc_connection_drop_news(struct tw_rc_connection *connection)
{
    if (connection->has_news)
        ucs_list_del(&connection->news_link);
    connection->has_news = false;
}

void tw_rc_connection_destroy(struct tw_rc_manager *manager, struct tw_rc_connection *connection)
{
    tw_rc_connection_drop_news(connection);
    ucs_list_del(&connection->link);
    manager->ops->destroy(connection);
}

static void announce(struct tw_rc_manager *manager, struct tw_rc_connection *connection,
                     enum tw_rc_state state)
{
    connection->state = state;
    if (!connection->has_news)
        ucs_list_add_tail(&manager->news, &connection->news_link);
    connection->has_news = true;
    if (!atomic_exchange(&manager->has_news, true))
        eventfd_write(manager->news_fd, 1);
}

int tw_rc_connection_offer(struct tw_rc_manager *manager, struct tw_rc_connection *connection,
                           struct tw_error *error)
{
    if (connection->state >= TW_RC_OFFERED)
        return 0;
    if (manager->ops->create_qp(connection, error))
        return -1;
    connection->state = TW_RC_OFFERED;
    return 0;
}

int tw_rc_connection_join(struct tw_rc_manager *manager, struct tw_rc_connection *connection,
                          const struct tw_rc_terms *remote, struct tw_error *error)
{
    if (connection->state >= TW_RC_JOINED)
        return 0;
    connection->remote = *remote;
    if (manager->ops->connect_qp(connection, error))
        return -1;
    announce(manager, connection, TW_RC_JOINED);
    return 0;
}

void tw_rc_connection_ready(struct tw_rc_manager *manager, struct tw_rc_connection *connection)
{
    if (connection->state < TW_RC_READY)
        announce(manager, connection, TW_RC_READY);
}

void tw_rc_connection_end(struct tw_rc_manager *manager, struct tw_rc_connection *connection,
                          const struct tw_error *cause)
{
    if (connection->state == TW_RC_ENDED)
        return;
    if (cause)
        connection->error = *cause;
    tw_rc_call_close(manager, connection->outgoing);
    tw_rc_call_close(manager, connection->incoming);
    ucs_list_del(&connection->link);
    ucs_list_add_tail(&manager->ended, &connection->link);
    announce(manager, connection, TW_RC_ENDED);
}
