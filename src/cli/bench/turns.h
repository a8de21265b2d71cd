/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The jobs of one round all live at once, and take turns at the cores. So each meets the machine in
 * the same state, however often the host of a virtual machine moves or slows the cores.
 *
 * Between its turns a job sleeps. It prints TW_BENCH_WAITING, and goes on when a line comes on its
 * standard input. If that input ends, the job does too.
 */
#pragma once

#include <semaphore.h>
#include <stdbool.h>

#define TW_BENCH_TURNS   "--turns" /* as a program's first argument */
#define TW_BENCH_WAITING "waiting\n"

/* The variable with the seconds that a job may live. Every mpirun knows it. */
#define TW_BENCH_TIME_LIMIT "MPIEXEC_TIMEOUT"

/* It lies in memory that the job's processes share. */
struct tw_bench_turns {
    sem_t begun;
    int followers;
    _Atomic int sleepers;
};

/* The leader calls this, before any follower waits. */
void tw_bench_turns_init(struct tw_bench_turns *turns, int followers);

/* Every process of the job calls this. With no TURNS it returns at once. */
void tw_bench_turn_await(struct tw_bench_turns *turns, bool leads, void (*progress)(void));
