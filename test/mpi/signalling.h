/* SPDX-License-Identifier: BSD-3-Clause */
/* A semaphore between a pair of ranks on one host, for signals that are no MPI calls. */
#pragma once

#include <semaphore.h>
#include <stdbool.h>

sem_t *semaphore_share(void);
/* False if nobody posts it in time. */
bool semaphore_await(sem_t *semaphore);
