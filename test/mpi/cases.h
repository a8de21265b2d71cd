/* SPDX-License-Identifier: BSD-3-Clause */
/* The test cases. Every rank calls each, and none leaves a message behind. */
#pragma once

void case_sizes(void);
void case_order(void);
void case_many_to_one(void);
void case_synchronous(void);
void case_send_modes(void);
void case_probe(void);
void case_matched_probe(void);
void case_cancel(void);
void case_cancel_race(void);
void case_truncate(void);
void case_truncate_synchronous(void);
void case_strided(void);
void case_buffer_reuse(void);
void case_self(void);
void case_abandoned(void);
void case_collectives(void);
void case_unexpected_flood(void);
void case_preposted(void);
void case_large(void);
void case_overflow(void);
void case_overlap(void);
