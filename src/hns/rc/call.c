/* SPDX-License-Identifier: BSD-3-Clause */
/* One socket between two managers, and the greetings on it. */

#include "hns/rc/call.h"

#include "hns/rc/connection.h"
#include "port/wire.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

static int watch(struct tw_rc_manager *manager, struct tw_rc_call *call, int operation)
{
    struct epoll_event event = {call->stage == TW_RC_DIALLING ? EPOLLOUT : EPOLLIN, {.ptr = call}};

    return epoll_ctl(manager->sockets, operation, call->fd, &event);
}

struct tw_rc_call *tw_rc_call_create(struct tw_rc_manager *manager, int fd, enum tw_rc_stage stage,
                                     struct tw_error *error)
{
    struct tw_rc_call *call = malloc(sizeof(*call));

    if (call)
        *call = (struct tw_rc_call){.fd = fd, .stage = stage};
    if (!call || watch(manager, call, EPOLL_CTL_ADD)) {
        tw_error_set_errno(error, "cannot watch a connection's socket");
        free(call);
        close(fd);
        return NULL;
    }
    return call;
}

void tw_rc_call_close(struct tw_rc_manager *manager, struct tw_rc_call *call)
{
    if (!call)
        return;
    if (!call->connection)
        ucs_list_del(&call->stranger_link);
    else if (call == call->connection->outgoing)
        call->connection->outgoing = NULL;
    else
        call->connection->incoming = NULL;
    /* While a forked child holds the socket, close alone neither unwatches it nor hangs up. */
    watch(manager, call, EPOLL_CTL_DEL);
    shutdown(call->fd, SHUT_RDWR);
    close(call->fd);
    free(call);
}

/* A connection ends with its last call. */
static void drop(struct tw_rc_manager *manager, struct tw_rc_call *call,
                 const struct tw_error *cause)
{
    struct tw_rc_connection *connection = call->connection;

    tw_rc_call_close(manager, call);
    if (connection && !connection->outgoing && !connection->incoming)
        tw_rc_connection_end(manager, connection, connection->state < TW_RC_READY ? cause : NULL);
}

static int fail_hung_up(struct tw_error *error)
{
    return tw_fail(
        error, ECONNRESET,
        "the peer hung up: it has closed, has no file descriptor left, or is not the one "
        "that the address names");
}

/* The send cannot block, as a new socket has room for all greetings. A REFUSAL reports ERROR. */
static int greet(const struct tw_rc_manager *manager, const struct tw_rc_call *call,
                 enum tw_rc_greeting_kind kind, struct tw_error *error)
{
    const struct tw_rc_greeting greeting = {
        .wire_version = TW_WIRE_VERSION,
        .kind = kind,
        .token = call->connection->address.token,
        .sender = manager->address,
        .terms = call->connection->own,
        .error = kind == TW_RC_REFUSAL ? error->code : 0,
    };

    if (send(call->fd, &greeting, sizeof(greeting), MSG_NOSIGNAL) == sizeof(greeting) ||
        kind == TW_RC_REFUSAL)
        return 0;
    if (errno == EPIPE || errno == ECONNRESET)
        return fail_hung_up(error);
    return tw_fail_errno(error, "cannot write to the peer's socket");
}

int tw_rc_call_dial(struct tw_rc_manager *manager, struct tw_rc_connection *connection,
                    struct tw_error *error)
{
    const int fd = tw_rc_socket_dial(&connection->address, manager->interface, error);

    connection->outgoing = fd < 0 ? NULL : tw_rc_call_create(manager, fd, TW_RC_DIALLING, error);
    if (!connection->outgoing)
        return -1;
    connection->outgoing->connection = connection;
    return 0;
}

static void finish_dialling(struct tw_rc_manager *manager, struct tw_rc_call *call)
{
    struct tw_error error;
    int code = 0;

    call->stage = TW_RC_AWAITS_WELCOME;
    if (getsockopt(call->fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof(code)}) ||
        watch(manager, call, EPOLL_CTL_MOD))
        code = errno;
    errno = code;
    if (code != 0)
        tw_error_set_errno(&error, "cannot connect to the peer's socket");
    if (code != 0 || greet(manager, call, TW_RC_HELLO, &error))
        drop(manager, call, &error);
}

/* Joins the QP to the one in the greeting, and answers. False if the call is gone. */
static bool join(struct tw_rc_manager *manager, struct tw_rc_call *call,
                 enum tw_rc_greeting_kind answer)
{
    struct tw_rc_connection *connection = call->connection;
    struct tw_error error;

    if (tw_rc_connection_offer(manager, connection, &error) ||
        tw_rc_connection_join(manager, connection, &call->greeting.terms, &error)) {
        greet(manager, call, TW_RC_REFUSAL, &error);
        tw_rc_connection_end(manager, connection, &error);
        return false;
    }
    if (greet(manager, call, answer, &error)) {
        drop(manager, call, &error);
        return false;
    }
    return true;
}

static void hear_hello(struct tw_rc_manager *manager, struct tw_rc_call *call)
{
    const struct tw_rc_greeting *hello = &call->greeting;
    struct tw_error error;
    struct tw_rc_connection *connection = tw_rc_connection_get(manager, &hello->sender, &error);

    if (connection &&
        (connection->incoming || tw_rc_connection_is_stale(connection, &hello->terms))) {
        tw_rc_connection_end(manager, connection, NULL);
        connection = tw_rc_connection_get(manager, &hello->sender, &error);
    }
    if (!connection) {
        tw_rc_call_close(manager, call);
        return;
    }
    ucs_list_del(&call->stranger_link);
    call->connection = connection;
    call->stage = TW_RC_AWAITS_ALL_SET;
    connection->incoming = call;
    join(manager, call, TW_RC_WELCOME);
}

static void finish(struct tw_rc_manager *manager, struct tw_rc_call *call)
{
    struct tw_rc_connection *connection = call->connection;
    const struct tw_rc_call *other =
        call == connection->outgoing ? connection->incoming : connection->outgoing;

    call->stage = TW_RC_DONE;
    tw_rc_connection_ready(manager, connection);
    /* Both called. One socket is enough, so the end with the higher token takes its own away. */
    if (other && other->stage == TW_RC_DONE &&
        memcmp(&manager->address.token, &connection->address.token, sizeof(struct tw_rc_token)) > 0)
        tw_rc_call_close(manager, connection->outgoing);
}

static void hear(struct tw_rc_manager *manager, struct tw_rc_call *call)
{
    const struct tw_rc_greeting *greeting = &call->greeting;
    struct tw_error error;

    if (!tw_rc_token_equals(&greeting->token, &manager->address.token) ||
        greeting->wire_version != TW_WIRE_VERSION ||
        (greeting->kind != call->stage && greeting->kind != TW_RC_REFUSAL)) {
        tw_error_set(&error, EPROTO, "the answer on the peer's socket is not Tagwire's");
        drop(manager, call, &error);
    } else if (greeting->kind == TW_RC_REFUSAL) {
        errno = greeting->error;
        tw_error_set_errno(&error, "the peer cannot set up its end of the connection");
        drop(manager, call, &error);
    } else if (call->stage == TW_RC_AWAITS_HELLO) {
        hear_hello(manager, call);
    } else if (tw_rc_connection_is_stale(call->connection, &greeting->terms)) {
        tw_rc_connection_end(manager, call->connection, NULL);
    } else if (call->stage == TW_RC_AWAITS_ALL_SET || join(manager, call, TW_RC_ALL_SET)) {
        finish(manager, call);
    }
}

void tw_rc_call_serve(struct tw_rc_manager *manager, struct tw_rc_call *call)
{
    if (call->stage == TW_RC_DIALLING) {
        finish_dialling(manager, call);
        return;
    }
    const ssize_t count = recv(call->fd, (char *)&call->greeting + call->received,
                               sizeof(call->greeting) - call->received, 0);
    if (count > 0) {
        call->received = (call->received + count) % sizeof(call->greeting);
        if (call->received == 0)
            hear(manager, call);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        struct tw_error error;

        fail_hung_up(&error);
        drop(manager, call, &error);
    }
}
