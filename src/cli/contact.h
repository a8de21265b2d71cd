/* SPDX-License-Identifier: BSD-3-Clause */
/* Passes traffic through a real NIC before a job is trusted to it. */
#pragma once

/* What `tagwire probe --traffic` can exit with, besides success and failure. */
enum {
    TW_CONTACT_WITHOUT_LIST = 10, /* the job must leave the NIC's tag list alone */
    TW_CONTACT_WITHOUT_DEVICE,    /* the job must use UCX's own transports */
};

/* Returns an exit status. Unless that is 0, one line has said what failed. */
int tw_contact_make(void);
