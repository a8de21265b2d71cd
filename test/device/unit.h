/* SPDX-License-Identifier: BSD-3-Clause */
/* cmocka, and the headers that must come before it. */
#pragma once

#include "base/compiler.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
