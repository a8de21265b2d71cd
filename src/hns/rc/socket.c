/* SPDX-License-Identifier: BSD-3-Clause */
/* The address of a connection manager, and the non-blocking sockets that lead to it. */

#include "hns/rc/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/un.h>
#include <unistd.h>

#define IPV4_OFFSET 12

struct name {
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    };
    socklen_t length;
    char text[INET6_ADDRSTRLEN + 16];
};

static struct name name_of(const struct tw_rc_address *address, unsigned interface)
{
    struct name name = {0};
    struct in6_addr host;
    char digits[INET6_ADDRSTRLEN];

    memcpy(&host, address->host, sizeof(host));
    inet_ntop(AF_INET6, &host, digits, sizeof(digits));
    snprintf(name.text, sizeof(name.text), "[%s]:%u", digits, ntohs(address->port));
    if (address->kind == TW_RC_LOCAL) {
        name.local.sun_family = AF_UNIX;
        name.length = offsetof(struct sockaddr_un, sun_path) +
                      snprintf(name.text, sizeof(name.text), "@tagwire-%s", digits);
        memcpy(name.local.sun_path + 1, name.text + 1, sizeof(name.text) - 1);
    } else if (IN6_IS_ADDR_V4MAPPED(&host)) {
        name.ipv4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = address->port};
        memcpy(&name.ipv4.sin_addr, address->host + IPV4_OFFSET, sizeof(name.ipv4.sin_addr));
        name.length = sizeof(name.ipv4);
    } else {
        name.ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6,
                                          .sin6_port = address->port,
                                          .sin6_addr = host,
                                          .sin6_scope_id = interface};
        name.length = sizeof(name.ipv6);
    }
    return name;
}

static int open_socket(const struct name *name)
{
    return socket(name->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int give_up(int fd, const char *action, const struct name *name, struct tw_error *error)
{
    tw_error_set_errno(error, "cannot %s %s", action, name->text);
    if (fd >= 0)
        close(fd);
    return -1;
}

int tw_rc_socket_listen(struct tw_rc_address *address, const uint8_t *host, unsigned interface,
                        struct tw_error *error)
{
    /* Anyone can list the names of local sockets, so the token is no part of the name. */
    if (getrandom(address, sizeof(*address), 0) != sizeof(*address))
        return tw_fail_errno(error, "cannot draw a random token");
    address->kind = host ? TW_RC_TCP : TW_RC_LOCAL;
    address->port = 0;
    if (host)
        memcpy(address->host, host, sizeof(address->host));

    struct name name = name_of(address, interface);
    const int fd = open_socket(&name);
    if (fd < 0 || bind(fd, &name.any, name.length) || listen(fd, SOMAXCONN) ||
        getsockname(fd, &name.any, &name.length))
        return give_up(fd, "listen for connections at", &name, error);
    if (host)
        address->port = name.any.sa_family == AF_INET ? name.ipv4.sin_port : name.ipv6.sin6_port;
    return fd;
}

int tw_rc_socket_dial(const struct tw_rc_address *address, unsigned interface,
                      struct tw_error *error)
{
    const struct name name = name_of(address, interface);
    const int fd = open_socket(&name);

    if (fd < 0 || (connect(fd, &name.any, name.length) && errno != EINPROGRESS))
        return give_up(fd, "connect to", &name, error);
    return fd;
}

bool tw_rc_token_equals(const struct tw_rc_token *a, const struct tw_rc_token *b)
{
    uint8_t difference = 0;

    for (size_t i = 0; i < sizeof(a->bytes); i++)
        difference |= a->bytes[i] ^ b->bytes[i];
    return difference == 0;
}
