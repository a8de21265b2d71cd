/* SPDX-License-Identifier: BSD-3-Clause */
/* Open MPI 4.1 talks to its launcher through a layer of its own, and 5 through PMIx itself. */
#pragma once

#include <ompi_config.h>

#if OMPI_MAJOR_VERSION >= 5
#include <opal/mca/pmix/pmix-internal.h>
#define TW_MTL_PMIX_GLOBAL PMIX_GLOBAL
#else
#include <opal/mca/pmix/base/base.h>
#define TW_MTL_PMIX_GLOBAL OPAL_PMIX_GLOBAL
#endif
