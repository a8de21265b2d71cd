/* SPDX-License-Identifier: BSD-3-Clause */
/* The address of a connection manager, and the non-blocking sockets that lead to it. */
#pragma once

#include "base/error.h"

#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>

enum tw_rc_socket_kind {
    TW_RC_LOCAL = 1, /* an abstract Unix socket */
    TW_RC_TCP = 2,
};

struct tw_rc_token {
    uint8_t bytes[16];
};

struct tw_rc_address {
    struct tw_rc_token token; /* random; a caller must present it */
    uint8_t kind;
    __be16 port;
    uint8_t host[16]; /* an IPv6 or IPv4-mapped address, or what names the local socket */
} __attribute__((packed));
_Static_assert(sizeof(struct tw_rc_address) == 35, "connection address size");

/*
 * Listens at the IP address HOST, or locally if that is NULL, and fills in ADDRESS. INTERFACE is
 * the scope of link-local addresses. Both return a descriptor, or -1.
 */
int tw_rc_socket_listen(struct tw_rc_address *address, const uint8_t *host, unsigned interface,
                        struct tw_error *error);
/* The socket becomes writable once the connection is made or has failed. */
int tw_rc_socket_dial(const struct tw_rc_address *address, unsigned interface,
                      struct tw_error *error);

/* Takes the same time wherever they differ. */
bool tw_rc_token_equals(const struct tw_rc_token *a, const struct tw_rc_token *b);
