/* SPDX-License-Identifier: BSD-3-Clause */
/* What this process takes of memory, by the kernel's account. */
#pragma once

struct footprint {
    long private_kib; /* resident, and backed by no file */
    long page_tables_kib;
    long mappings;
    long descriptors;
    long nic_kib; /* resident, of the software NIC's own segments */
};

struct footprint footprint_take(void);

/* Only the first call needs a free descriptor. */
long footprint_private_kib(void);
