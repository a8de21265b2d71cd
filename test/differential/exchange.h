/* SPDX-License-Identifier: BSD-3-Clause */
/* A plan of messages and receives, in which MPI's rules leave one match for each receive. */
#pragma once

#include "array.h"

enum {
    MESSAGES = 48,
    UNSENT_TAG = 1000
};

struct message {
    int side; /* the sender's */
    int source;
    int target;
    int tag;
    struct shape shape;
    bool taken;
    bool expected; /* its receive is posted before any message is sent */
};

struct receive {
    struct message *message;
    int source; /* either may be a wildcard */
    int tag;
};

/* Each rank sends its messages in this order, and posts its receives in this order. */
struct exchange {
    struct message messages[MESSAGES];
    struct receive receives[MESSAGES];
};

void exchange_plan(struct exchange *exchange, struct step *step);
bool message_is_from_here(const struct message *message, const struct step *step);
bool message_is_for_here(const struct message *message, const struct step *step);
