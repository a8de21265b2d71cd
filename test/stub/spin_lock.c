/* SPDX-License-Identifier: BSD-3-Clause */
/* Under the stub, a spin lock still excludes, and a thread that finds it taken yields. */
#include "base/compiler.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#define THREADS   4
#define ADDITIONS 100000

static pthread_spinlock_t lock;
static bool unlocks_at_yield;
static volatile long sum;

/* Stands in for a holder that needs the waiter's core in order to unlock. */
__attribute__((visibility("default"))) int sched_yield(void)
{
    if (unlocks_at_yield)
        pthread_spin_unlock(&lock);
    return 0;
}

static void *add(TW_UNUSED void *argument)
{
    for (int i = 0; i < ADDITIONS; i++) {
        pthread_spin_lock(&lock);
        sum = sum + 1;
        pthread_spin_unlock(&lock);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];

    alarm(60);
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&lock);
    unlocks_at_yield = true;
    pthread_spin_lock(&lock);
    unlocks_at_yield = false;
    pthread_spin_unlock(&lock);

    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, add, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("the sum is %ld\n", sum);
    return sum != (long)THREADS * ADDITIONS;
}
