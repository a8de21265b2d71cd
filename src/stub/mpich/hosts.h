/* SPDX-License-Identifier: BSD-3-Clause */
/* Which ranks share a host, now that MPICH does not know. */
#pragma once

#include "stub/mpich/abi.h"

#include <stdbool.h>

/* Whether INFO has KEY with VALUE. */
bool tw_mpich_info_has(MPI_Handle info, const char *key, const char *value);
