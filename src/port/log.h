/* SPDX-License-Identifier: BSD-3-Clause */
/* Reports errors through UCX's log. */
#pragma once

#include <ucs/debug/log_def.h>

#define tw_log_error(format, ...) ucs_error("tagwire: " format, ##__VA_ARGS__)
