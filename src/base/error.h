/* SPDX-License-Identifier: BSD-3-Clause */
/* The cause of a failed set-up step, carried up to the layer that can report it. */
#pragma once

struct tw_error {
    int code; /* an errno value */
    char text[320];
};

void tw_error_set(struct tw_error *error, int code, const char *format, ...)
    __attribute__((cold, format(printf, 3, 4)));

/* As tw_error_set, with errno as the code and its description appended. */
void tw_error_set_errno(struct tw_error *error, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));

/* Both evaluate to -1, which is how set-up functions fail. */
#define tw_fail(...)       (tw_error_set(__VA_ARGS__), -1)
#define tw_fail_errno(...) (tw_error_set_errno(__VA_ARGS__), -1)
