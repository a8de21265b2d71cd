/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts all processes of a job to sleep until its next turn. */
#include "cli/bench/turns.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void tw_bench_turns_init(struct tw_bench_turns *turns, int followers)
{
    *turns = (struct tw_bench_turns){.followers = followers};
    sem_init(&turns->begun, true, 0);
}

static void turn_follow(struct tw_bench_turns *turns, void (*progress)(void))
{
    turns->sleepers++;
    /* The leader may still need a message that some transport sends only as it progresses. */
    while (sem_timedwait(&turns->begun, &(struct timespec){.tv_sec = time(NULL) + 2}))
        progress();
}

static void turn_lead(struct tw_bench_turns *turns, void (*progress)(void))
{
    char line[8];

    while (turns->sleepers < turns->followers) {
        progress();
        sched_yield();
    }
    turns->sleepers = 0;
    fputs(TW_BENCH_WAITING, stdout);
    fflush(stdout);
    if (!fgets(line, sizeof(line), stdin))
        exit(EXIT_FAILURE);
    for (int i = 0; i < turns->followers; i++)
        sem_post(&turns->begun);
}

void tw_bench_turn_await(struct tw_bench_turns *turns, bool leads, void (*progress)(void))
{
    if (turns)
        (leads ? turn_lead : turn_follow)(turns, progress);
}
