/* SPDX-License-Identifier: BSD-3-Clause */
/* Transports on an hns device, all in this process, that send one another numbered messages. */
#pragma once

#include "base/clock.h"
#include "hns/port.h"
#include "proto/state.h"
#include "test/harness/unit.h"

struct node {
    struct tw_transport *transport;
    union {
        struct tw_rc_address connection;
        uint8_t bytes[64];
    } address;
    uint64_t received;
    uint64_t payload_bytes;
    uint64_t last_number;
    bool is_in_order; /* each number was the count of those before it */
    unsigned failures;
};

struct rig {
    const char *device_name;
    struct tw_device_settings device_settings;
    struct tw_settings settings;
    struct tw_device *device;
    struct tw_error error;
    char logged[512]; /* the last error that went to UCX's log */
};

extern struct rig rig;

/* Resets the settings and the log, but does not open the device. */
void rig_reset(void);
/* These return false with the cause in rig.error. */
bool rig_open_device(void);
bool node_open(struct node *node);
bool node_connect(struct node *node, const struct node *to, struct tw_endpoint *endpoint);

void rig_close_device(void);
void node_close(struct node *node);
struct tw_hns_port *node_port(const struct node *node);
/* The QPs that it has now. */
unsigned node_qp_count(const struct node *node);

/* One round of progress on every open node. Ends the process once DEADLINE has passed. */
void rig_step(uint64_t deadline, const char *awaited);
#define rig_wait(condition)                                                                        \
    for (const uint64_t deadline = tw_now() + 20 * TW_SECOND; !(condition);)                       \
    rig_step(deadline, #condition)

/* LENGTH bytes of a pattern follow the number; the receiver checks them. */
ucs_status_t endpoint_try(struct tw_endpoint *endpoint, uint64_t number, size_t length);
/* Tries, with progress on the sender alone, until there is an answer. */
ucs_status_t endpoint_send(struct tw_endpoint *endpoint, uint64_t number, size_t length);

unsigned count_descriptors(void);
