/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Memory barriers between the CPU and a NIC, named for what they order.
 *
 * src/hw has the bytes that a driver and a NIC exchange: the formats of WQEs and CQEs, and the code
 * that writes and reads their rings, in one folder for each family. It creates no queue and makes
 * no system call, and it may use only src/base.
 */
#pragma once

/*
 * tw_barrier_to_device:       earlier stores to a ring reach the NIC before later ones.
 * tw_barrier_from_device:     the load that found a CQE comes before later loads and stores.
 * tw_barrier_write_combining: no store passes it, to or from a write-combining register.
 */

#if defined(__x86_64__)

/* Stores to ordinary memory stay in order, and so do loads: only the compiler needs telling. */
#define tw_barrier_to_device()       __asm__ volatile("" ::: "memory")
#define tw_barrier_from_device()     __asm__ volatile("" ::: "memory")
#define tw_barrier_write_combining() __asm__ volatile("sfence" ::: "memory")

#elif defined(__aarch64__)

/* A NIC is in the outer shareable domain. */
#define tw_barrier_to_device()       __asm__ volatile("dmb oshst" ::: "memory")
#define tw_barrier_from_device()     __asm__ volatile("dmb oshld" ::: "memory")
#define tw_barrier_write_combining() __asm__ volatile("dsb st" ::: "memory")

#else
#error "Tagwire has barriers for x86-64 and arm64 only"
#endif
