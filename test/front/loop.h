/* SPDX-License-Identifier: BSD-3-Clause */
/* A UCP worker with an endpoint to itself. The programs here know nothing of the front. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <ucp/api/ucp.h>

#define REQUIRE(condition, ...) ((condition) ? (void)0 : loop_fail(__VA_ARGS__))
#define REQUIRE_OK(call)        REQUIRE((call) == UCS_OK, "%s failed", #call)

struct loop {
    ucp_worker_h worker;
    ucp_ep_h ep;
    bool sleeps; /* in ucp_worker_wait, whenever progress finds nothing */
};

/* The program's part of each request that UCP or the front makes. */
struct request {
    unsigned magic;
    void *owner;
};

#define REQUEST_MAGIC 0x7a67u

extern size_t loop_request_size; /* UCP's part */

ucp_context_h loop_context_open(uint64_t more_features, bool has_workers_in_threads);
/* Requires that each request which was initialised has been cleaned up, but for ABANDONED ones. */
void loop_context_close(ucp_context_h context, long abandoned);

struct loop loop_open(ucp_context_h context, ucs_thread_mode_t mode);
void loop_close(const struct loop *loop);

_Noreturn void loop_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* One turn of a wait. An alarm ends a program that waits for ever. */
void loop_turn(const struct loop *loop);

/* Waits for what a UCP call has returned, and frees it. */
ucs_status_t loop_wait(const struct loop *loop, ucs_status_ptr_t request);

/* Returns once all earlier messages have arrived. No receive may match TAG. */
void loop_settle(const struct loop *loop, ucp_tag_t tag);
