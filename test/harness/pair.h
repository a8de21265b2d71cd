/* SPDX-License-Identifier: BSD-3-Clause */
/* Two processes, each with a UCP worker and an endpoint to the other. */
#pragma once

#include <stdbool.h>
#include <ucp/api/ucp.h>

#define REQUIRE(condition, ...) ((condition) ? (void)0 : pair_fail(__VA_ARGS__))
#define REQUIRE_OK(call)        pair_require_ok(call, #call)

struct pair {
    int rank;
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_ep_h ep;
    void (*idle)(void); /* what a wait does when progress finds no work */
};

extern struct pair pair;

/* Returns in both processes. */
void pair_open(uint64_t features);
/* Returns in rank 0 alone, once rank 1 has succeeded. */
void pair_close(void);

_Noreturn void pair_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void pair_require_ok(ucs_status_t status, const char *call);
void pair_wait(ucs_status_ptr_t request);

/* These go round the transport, and keep it progressing. The caller frees the other's bytes. */
void *pair_exchange(const void *own, size_t length);
void pair_barrier(void);
