/* SPDX-License-Identifier: BSD-3-Clause */
/* A semaphore between the ranks of a pair, for signals that are no MPI calls. Both are on one host.
 */
#pragma once

#include <semaphore.h>
#include <stdbool.h>

sem_t *semaphore_share(void);
/* False if nobody posts it in time. */
bool semaphore_await(sem_t *semaphore);
