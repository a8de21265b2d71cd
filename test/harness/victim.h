/* SPDX-License-Identifier: BSD-3-Clause */
/* A child process with a node of its own, which stops or dies at a chosen point of a step. */
#pragma once

#include "test/harness/node.h"

#include <sys/types.h>

struct fate {
    int signal; /* SIGSTOP or SIGKILL */
    bool cross_memory;
};

struct victim {
    pid_t pid;
    struct fate fate;
    struct victim_shared *shared;
};

/* Runs in the child, with an endpoint to the parent's node. It may not use cmocka's results. */
typedef void victim_script(struct node *node, struct tw_endpoint *parent);

/* Waits for the child's node, and gives its address. The child polls on after its script. */
const void *victim_start(struct victim *victim, struct fate fate, const struct node *parent,
                         victim_script *script);
/* Whether the child has met its fate. */
bool victim_is_down(struct victim *victim);
void victim_continue(const struct victim *victim);
void victim_end(struct victim *victim);

/* In the child: the first touch of the page at ADDRESS, by the software NIC, brings on the fate. */
void victim_trip_on_page(void *address);
/* In the child: so does the next write of a payload into another process. */
void victim_trip_on_cross_write(void);
bool victim_has_tripped(void);
/* In the child: from now on the kernel refuses such writes, though it still allows reads. */
void victim_refuse_cross_writes(void);
