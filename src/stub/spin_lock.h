/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * UCP guards a shared worker with a spin lock, and runs callbacks under it. A callback that wakes a
 * thread often loses its core to that thread, which then spins on the lock until its time slice
 * ends. UCX_USE_MT_MUTEX would cure that too, but makes the lock dearer where no core is shared.
 */
#pragma once

/* From now on, a thread that waits for one of UCP's spin locks yields. */
void tw_spin_locks_make_yield(void);
