/* SPDX-License-Identifier: BSD-3-Clause */
/* Open MPI's way to its launcher: a layer of its own in 4.1, and PMIx itself in 5. */
#pragma once

#include <ompi_config.h>

#if OMPI_MAJOR_VERSION >= 5
#include <opal/mca/pmix/pmix-internal.h>
#define TW_MTL_PMIX_GLOBAL PMIX_GLOBAL
#else
#include <opal/mca/pmix/base/base.h>
#define TW_MTL_PMIX_GLOBAL OPAL_PMIX_GLOBAL
#endif
