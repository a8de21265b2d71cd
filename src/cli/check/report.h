/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of `tagwire check --report` that are no trials: the hosts, and the syndromes. */
#pragma once

/* The variables that a report lists, and that the other host gets. */
#define TW_REPORT_SETTINGS "UCX_TAGWIRE_"

/* Returns lines of versions, and of all devices' capabilities. The caller frees them. */
char *tw_report_describe_host(void);

/* Has this process and its ranks log every CQE with an error. */
void tw_report_show_syndromes(void);
/* Keeps what the lines of OUTPUT say of a NIC's errors, each once. */
void tw_report_note_syndromes(const char *output);
/* A line for each of those. */
const char *tw_report_syndromes(void);
