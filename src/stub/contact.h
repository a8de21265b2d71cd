/* SPDX-License-Identifier: BSD-3-Clause */
/* The first contact with the NIC of a rank's own host, which `tagwire run` may never have seen. */
#pragma once

/* From now on, a real NIC that this rank opens must first pass traffic. */
void tw_contact_require(void);
