/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds a receive that the front follows by its handle, for two purposes.
 *
 * Cancelling gets only the handle. It lists the held receives when it first needs them.
 *
 * Threads test a request without the worker's lock. UCP marks a request as complete before it calls
 * back, and for a message that is already there even before it copies the data. So a shared worker
 * lists each receive until the front's callback has run, and a test waits for that.
 */
#pragma once

#include "front/receive.h"

/*
 * What a test calls: UCP's own function while no receive is listed. The stub sets the first ones.
 */
extern __attribute__((visibility("hidden"))) struct tw_front_tests {
    __typeof__(ucp_request_check_status) *_Atomic check_status;
    __typeof__(ucp_request_test) *_Atomic test;
} tw_front_tests;

/* For each new front. False without memory. */
bool tw_front_handles_init(void);

void tw_front_handles_add(struct tw_front_receive *receive);
void tw_front_handles_remove(struct tw_front_receive *receive);
struct tw_front_receive *tw_front_handles_find(void *request);

/* If so, a test must report the request as in progress. Otherwise UCP's answer is right. */
bool tw_front_is_in_progress(void *request);
