/* SPDX-License-Identifier: BSD-3-Clause */
/* What a device offers under the current settings, found by opening it. */
#pragma once

#include "proto/transport.h"

struct tw_survey {
    char name[TW_DEVICE_NAME_MAX];
    enum tw_family family;
    struct tw_capabilities capabilities;
    bool cross_memory; /* the setting CROSS_MEMORY */
    struct tw_limits limits;
};

/*
 * NAME is NULL for the device that the settings choose. It describes itself to DESCRIPTION, if any.
 */
int tw_survey_take(struct tw_survey *survey, const char *name, FILE *description,
                   struct tw_error *error);

/* Every device with its limits, or why it cannot be used. */
void tw_survey_print_all(FILE *out);
