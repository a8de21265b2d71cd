/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * signals: sends one signal to its process group and one to its parent, and prints how many of each
 * it got. They are real-time signals, which the kernel counts and does not merge.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    const int to_group = SIGRTMIN, to_parent = SIGRTMIN + 1;
    int from_group = 0, signal;
    sigset_t both;

    sigemptyset(&both);
    sigaddset(&both, to_group);
    sigaddset(&both, to_parent);
    sigprocmask(SIG_BLOCK, &both, NULL);
    kill(0, to_group);
    kill(getppid(), to_parent);
    /* The lower number is delivered first, so a second copy of it would come before the other. */
    while ((signal = sigtimedwait(&both, NULL, &(struct timespec){.tv_sec = 20})) == to_group)
        from_group++;
    printf("group=%d parent=%d\n", from_group, signal == to_parent);
    return 0;
}
