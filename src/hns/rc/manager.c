/* SPDX-License-Identifier: BSD-3-Clause */
/* The two ways in under the manager's lock: the owner's calls, and UCX's async thread. */

#include "hns/rc/manager.h"

#include "base/events.h"
#include "device/async.h"
#include "hns/rc/call.h"
#include "hns/rc/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <ucs/async/async_fwd.h>
#include <unistd.h>

/* One event at a time, since serving one call can close another. The thread comes back for more. */
static void serve(TW_UNUSED int fd, TW_UNUSED ucs_event_set_types_t events, void *argument)
{
    struct tw_rc_manager *manager = argument;
    struct epoll_event event;

    pthread_mutex_lock(&manager->lock);
    if (epoll_wait(manager->sockets, &event, 1, 0) == 1) {
        if (event.data.ptr)
            tw_rc_call_serve(manager, event.data.ptr);
        else
            tw_rc_listener_accept(manager);
    }
    pthread_mutex_unlock(&manager->lock);
}

static void close_descriptors(const struct tw_rc_manager *manager)
{
    const int descriptors[] = {manager->listener, manager->sockets, manager->news_fd,
                               manager->spare_fd};

    for (size_t i = 0; i < TW_COUNT(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}

static int start(struct tw_rc_manager *manager, const uint8_t *host, struct tw_error *error)
{
    manager->listener = tw_rc_socket_listen(&manager->address, host, manager->interface, error);
    if (manager->listener < 0)
        return -1;
    if ((manager->sockets = tw_events_join(&manager->listener, 1)) < 0 ||
        (manager->news_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) < 0 ||
        (manager->spare_fd = fcntl(manager->news_fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return tw_fail_errno(error, "cannot watch the connection socket");
    return tw_async_watch(manager->sockets, serve, manager, "the connection socket", error);
}

int tw_rc_manager_open(struct tw_rc_manager *manager, const struct tw_rc_ops *ops,
                       const uint8_t *host, unsigned interface, struct tw_error *error)
{
    *manager = (struct tw_rc_manager){
        .ops = ops,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .interface = interface,
        .sockets = -1,
        .news_fd = -1,
        .spare_fd = -1,
    };
    ucs_list_head_init(&manager->strangers);
    ucs_list_head_init(&manager->news);
    ucs_list_head_init(&manager->ended);
    for (size_t i = 0; i < TW_RC_BUCKETS; i++)
        ucs_list_head_init(&manager->buckets[i]);
    if (start(manager, host, error)) {
        close_descriptors(manager);
        return -1;
    }
    return 0;
}

void tw_rc_manager_close(struct tw_rc_manager *manager)
{
    struct tw_rc_connection *connection, *next;

    ucs_async_remove_handler(manager->sockets, true);
    pthread_mutex_lock(&manager->lock);
    shutdown(manager->listener, SHUT_RDWR); /* a forked child may hold it */
    tw_rc_strangers_dismiss(manager, UINT64_MAX);
    for (size_t i = 0; i < TW_RC_BUCKETS; i++) {
        ucs_list_for_each_safe (connection, next, &manager->buckets[i], link)
            tw_rc_connection_end(manager, connection, NULL);
    }
    ucs_list_for_each_safe (connection, next, &manager->ended, link)
        tw_rc_connection_destroy(manager, connection);
    pthread_mutex_unlock(&manager->lock);
    close_descriptors(manager);
}

struct tw_rc_connection *tw_rc_find(struct tw_rc_manager *manager,
                                    const struct tw_rc_address *address, struct tw_error *error)
{
    if (address->kind != manager->address.kind) {
        tw_error_set(error, EINVAL, "the peer's address names a socket of kind %u, not %u",
                     address->kind, manager->address.kind);
        return NULL;
    }
    pthread_mutex_lock(&manager->lock);
    struct tw_rc_connection *connection = tw_rc_connection_get(manager, address, error);
    pthread_mutex_unlock(&manager->lock);
    return connection;
}

static int begin(struct tw_rc_manager *manager, struct tw_rc_connection *connection,
                 struct tw_error *error)
{
    if (tw_rc_connection_offer(manager, connection, error))
        return -1;
    if (memcmp(&connection->address, &manager->address, sizeof(manager->address)) != 0)
        return tw_rc_call_dial(manager, connection, error);
    if (tw_rc_connection_join(manager, connection, &connection->own, error))
        return -1;
    tw_rc_connection_ready(manager, connection);
    return 0;
}

void tw_rc_connect(struct tw_rc_manager *manager, struct tw_rc_connection *connection)
{
    struct tw_error error;

    pthread_mutex_lock(&manager->lock);
    if (connection->state == TW_RC_IDLE && begin(manager, connection, &error))
        tw_rc_connection_end(manager, connection, &error);
    pthread_mutex_unlock(&manager->lock);
}

void tw_rc_hang_up(struct tw_rc_manager *manager, struct tw_rc_connection *connection)
{
    pthread_mutex_lock(&manager->lock);
    tw_rc_connection_end(manager, connection, NULL);
    tw_rc_connection_drop_news(connection);
    pthread_mutex_unlock(&manager->lock);
}

void tw_rc_release(struct tw_rc_manager *manager, struct tw_rc_connection *connection)
{
    pthread_mutex_lock(&manager->lock);
    if (connection->state == TW_RC_IDLE ||
        (connection->state == TW_RC_ENDED && !connection->has_news))
        tw_rc_connection_destroy(manager, connection);
    pthread_mutex_unlock(&manager->lock);
}

struct tw_rc_connection *tw_rc_take_news(struct tw_rc_manager *manager, enum tw_rc_state *state)
{
    struct tw_rc_connection *connection = NULL;

    pthread_mutex_lock(&manager->lock);
    if (ucs_list_is_empty(&manager->news)) {
        eventfd_read(manager->news_fd, &(eventfd_t){0});
        atomic_store(&manager->has_news, false);
    } else {
        connection = ucs_list_head(&manager->news, struct tw_rc_connection, news_link);
        tw_rc_connection_drop_news(connection);
        *state = connection->state;
    }
    pthread_mutex_unlock(&manager->lock);
    return connection;
}
