/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A stand-in for a GPU: memory that the CPU cannot touch, and a UCX transport that can. It does the
 * work of cuda_copy and cuda_ipc, and its keys are as long as theirs get.
 */
#pragma once

#include <stddef.h>

/* Returns the device's memory. Call it before UCX starts, and before forking a peer. */
void *stand_in_gpu_create(size_t size);

/* Where the CPU can reach the bytes at ADDRESS, as cudaMemcpy would. */
void *stand_in_gpu_alias(const void *address);

/* The bytes that this process has read or written straight from one GPU buffer to another. */
size_t stand_in_gpu_direct_bytes(void);
