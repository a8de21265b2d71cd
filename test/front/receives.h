/* SPDX-License-Identifier: BSD-3-Clause */
/* Posts a receive in any of the ways that UCP offers, and checks how it ends. */
#pragma once

#include "loop.h"

enum style {
    POLLED, /* ucp_tag_recv_nbx, which may complete at once with no request */
    CALLED_BACK,
    RELEASED_IN_CALLBACK, /* as MPICH does */
    RELEASED_EARLY,       /* its callback still comes */
    FREED_EARLY,          /* its callback does not */
    OWN_MEMORY,
    OLD_NB,
    OLD_NBR,
    STYLES,
};

enum layout {
    CONTIGUOUS,
    SCATTERED,
    GENERIC,
    LAYOUTS,
};

struct message {
    ucp_tag_t tag;
    size_t length;
    unsigned char *data;
    ucs_status_ptr_t send;
    bool is_synchronous;
};

struct receive {
    ucp_tag_t tag;
    ucp_tag_t mask;
    size_t capacity;
    enum style style;
    enum layout layout;

    unsigned char *buffer;
    ucp_dt_iov_t iov[2];
    char *own_memory;
    void *request; /* NULL once there is none to test or to free */
    atomic_int starts, finishes, callbacks;
    ucs_status_t status; /* from the callback, or from a completion with no request */
    ucp_tag_recv_info_t info;
};

void receives_init(void);
void receives_destroy(void);

/* The caller has set the first five fields, and cleared the rest. */
void receive_post(const struct loop *loop, struct receive *receive);

bool receive_can_cancel(const struct receive *receive);
void receive_require_waiting(struct receive *receive);

/* Waits until it has got MESSAGE, or with NULL until it is cancelled. Then frees its parts. */
void receive_finish(const struct loop *loop, struct receive *receive,
                    const struct message *message);
