/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One socket between two managers, and the greetings on it. Every call needs the manager's lock.
 *
 * The caller says HELLO with its QP, the other end joins its own to that and says WELCOME, and the
 * caller joins and says ALL_SET. When both call at once, both exchanges run, on the same two QPs.
 */
#pragma once

#include "rc/manager.h"

enum tw_rc_greeting_kind {
    TW_RC_HELLO = 1,
    TW_RC_WELCOME = 2,
    TW_RC_ALL_SET = 3,
    TW_RC_REFUSAL = 4,
};

struct tw_rc_greeting {
    uint8_t wire_version;
    uint8_t kind;
    struct tw_rc_token token; /* the recipient's */
    struct tw_rc_address sender;
    struct tw_rc_terms terms;
    uint8_t error; /* the errno value behind a refusal */
} __attribute__((packed));
_Static_assert(sizeof(struct tw_rc_greeting) == 80, "greeting size");

/* Calls the connection's peer. */
int tw_rc_call_dial(struct tw_rc_manager *manager, struct tw_rc_connection *connection,
                    struct tw_error *error);

/* Takes a caller off the listening socket. */
void tw_rc_call_accept(struct tw_rc_manager *manager);

/* For a socket that is ready. It may close this call, and any other. */
void tw_rc_call_serve(struct tw_rc_manager *manager, struct tw_rc_call *call);

/* CALL may be NULL. */
void tw_rc_call_close(struct tw_rc_manager *manager, struct tw_rc_call *call);

/* Closes the calls, accepted before this time, that have not presented the token. */
void tw_rc_strangers_dismiss(struct tw_rc_manager *manager, uint64_t before);
