/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One socket between two managers, and the greetings on it. Every call needs the manager's lock.
 *
 * The caller says HELLO with its QP, the other end joins its own to that and says WELCOME, and the
 * caller joins and says ALL_SET. When both call at once, both exchanges run, on the same two QPs.
 */
#pragma once

#include "hns/rc/manager.h"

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

/* A stage that awaits a greeting has that greeting's number. */
enum tw_rc_stage {
    TW_RC_DIALLING,
    TW_RC_AWAITS_HELLO = TW_RC_HELLO,
    TW_RC_AWAITS_WELCOME = TW_RC_WELCOME,
    TW_RC_AWAITS_ALL_SET = TW_RC_ALL_SET,
    TW_RC_DONE = TW_RC_REFUSAL + 1,
};

struct tw_rc_call {
    int fd;
    enum tw_rc_stage stage;
    struct tw_rc_connection *connection; /* NULL for a stranger, who has not shown the token yet */
    struct tw_rc_greeting greeting;
    size_t received;
    uint64_t accepted;
    ucs_list_link_t stranger_link;
};

/* Takes FD over, also when it fails. */
struct tw_rc_call *tw_rc_call_create(struct tw_rc_manager *manager, int fd, enum tw_rc_stage stage,
                                     struct tw_error *error);

/* Calls the connection's peer. */
int tw_rc_call_dial(struct tw_rc_manager *manager, struct tw_rc_connection *connection,
                    struct tw_error *error);

/* For a socket that is ready. It may close this call, and any other. */
void tw_rc_call_serve(struct tw_rc_manager *manager, struct tw_rc_call *call);

/* CALL may be NULL. */
void tw_rc_call_close(struct tw_rc_manager *manager, struct tw_rc_call *call);

/* listener.c */
void tw_rc_listener_accept(struct tw_rc_manager *manager);
/* Closes the strangers' calls that were accepted before this time. */
void tw_rc_strangers_dismiss(struct tw_rc_manager *manager, uint64_t before);
