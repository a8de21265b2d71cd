/* SPDX-License-Identifier: BSD-3-Clause */
/* What the environment says about the job that this process belongs to. */
#pragma once

#include <stdbool.h>

/* The transports that replace UCX_TLS=tagwire in a job that spans hosts. */
#define TW_MULTI_HOST_TLS "TAGWIRE_MULTI_HOST_TLS"

/* Whether UCX_TLS names Tagwire as a transport to use. */
bool tw_job_asks_for_tagwire(void);

/* Whether a launcher says that some ranks are on other hosts. */
bool tw_job_spans_hosts(void);
