/* SPDX-License-Identifier: BSD-3-Clause */
/* Preloaded, prints whom a process names to Yama. It works on a kernel without Yama too. */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/prctl.h>

int prctl(int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d);

int prctl(int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d)
{
    if (option == PR_SET_PTRACER)
        dprintf(STDERR_FILENO, "ptracer: of=%d is=%ld\n", getpid(), (long)a);
    return (int)syscall(SYS_prctl, option, a, b, c, d);
}
