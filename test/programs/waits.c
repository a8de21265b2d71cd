/* SPDX-License-Identifier: BSD-3-Clause */
/* UCP's blocking waits: they miss no event, and cost nothing while there is none. */
#include "test/harness/pair.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LARGE = 1 << 20,
    ROUNDS = 200,
    FLOOD_MESSAGES = 3000,
    FLOOD_LENGTH = 1000,
    /* A rank that spins is charged the whole pause, and one that naps a wake-up for each nap. */
    PAUSE_US = 500000,
    MOST_CPU_US = PAUSE_US / 50,
    MOST_WAKEUPS = 30,
    RETRANSMISSION_PERIOD_US = 5000,
};

static const size_t lengths[] = {8, 2048, 20000, LARGE};
static const ucp_request_param_t plain;
static unsigned char outgoing[LARGE], incoming[LARGE];
static long most_wakeups = MOST_WAKEUPS;
static int resume[2]; /* a pipe that ends the pause of rank 1 */

static void sleep_in_ucp(void)
{
    REQUIRE_OK(ucp_worker_wait(pair.worker));
}

static void sleep_on_descriptor(void)
{
    struct pollfd event = {.events = POLLIN};
    const ucs_status_t status = ucp_worker_arm(pair.worker);

    if (status == UCS_ERR_BUSY)
        return;
    REQUIRE_OK(status);
    REQUIRE_OK(ucp_worker_get_efd(pair.worker, &event.fd));
    REQUIRE(poll(&event, 1, 20000) != 0, "no event woke the rank");
}

static void *send_start(size_t length, ucp_tag_t tag)
{
    memset(outgoing, (unsigned char)tag, length);
    return ucp_tag_send_nbx(pair.ep, outgoing, length, tag, &plain);
}

static void receive(size_t length, ucp_tag_t tag)
{
    memset(incoming, (unsigned char)~tag, length); /* the last message may have had this tag too */
    pair_wait(ucp_tag_recv_nbx(pair.worker, incoming, length, tag, UINT64_MAX, &plain));
    REQUIRE(incoming[0] == (unsigned char)tag && !memcmp(incoming, incoming + 1, length - 1),
            "message %d of %zu bytes is wrong", (int)tag, length);
}

/* Both ranks sleep whenever they can, so a lost wake-up stops the exchange. */
static void ping_pong(void)
{
    for (ucp_tag_t tag = 0; tag < ROUNDS; tag++) {
        const size_t length = lengths[tag / 2 % (sizeof(lengths) / sizeof(lengths[0]))];

        if (tag % 2 == (ucp_tag_t)pair.rank)
            pair_wait(send_start(length, tag));
        else
            receive(length, tag);
    }
    pair_barrier();
}

/* The whole process is charged, threads of the transport and of UCX included. */
static void usage_read(long *cpu_us, long *wakeups)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    *cpu_us = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
              usage.ru_stime.tv_usec;
    *wakeups = usage.ru_nvcsw;
}

static void *watch_pause(void *what)
{
    long cpu_before, cpu, wakeups_before, wakeups;

    usleep(PAUSE_US / 4);
    usage_read(&cpu_before, &wakeups_before);
    usleep(PAUSE_US);
    usage_read(&cpu, &wakeups);
    cpu -= cpu_before;
    wakeups -= wakeups_before;
    printf("%s: %ld us of CPU and %ld wake-ups in %d us\n", (char *)what, cpu, wakeups, PAUSE_US);
    REQUIRE(cpu <= MOST_CPU_US && wakeups <= most_wakeups, "%s is not idle", (char *)what);
    REQUIRE(write(resume[1], "", 1) == 1, "write: %m");
    return NULL;
}

/* Rank 0 waits in its part, while rank 1 makes no call until the pause has been measured. */
static void across_pause(const char *what, void (*waiter)(void), void (*latecomer)(void))
{
    pthread_t watcher;
    char token;

    if (pair.rank == 0) {
        REQUIRE(pthread_create(&watcher, NULL, watch_pause, (void *)what) == 0, "no thread");
        waiter();
        pthread_join(watcher, NULL);
    } else {
        REQUIRE(read(resume[0], &token, 1) == 1, "read: %m");
        latecomer();
    }
    pair_barrier();
}

static void send_large(void)
{
    pair_wait(send_start(LARGE, 1));
}

static void receive_large(void)
{
    receive(LARGE, 1);
}

/* More than the receiver has room for, so the last send waits for it. */
static void send_flood(void)
{
    static void *requests[FLOOD_MESSAGES];

    for (int i = 0; i < FLOOD_MESSAGES; i++)
        requests[i] = send_start(FLOOD_LENGTH, 2);
    for (int i = 0; i < FLOOD_MESSAGES; i++)
        pair_wait(requests[i]);
}

static void receive_flood(void)
{
    for (int i = 0; i < FLOOD_MESSAGES; i++)
        receive(FLOOD_LENGTH, 2);
}

int main(void)
{
    REQUIRE(pipe(resume) == 0, "pipe: %m");
    if (getenv("WAITS_HIDDEN"))
        prctl(PR_SET_DUMPABLE, 0);
    pair_open(UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP);
    pair.idle = sleep_on_descriptor;
    ping_pong();
    across_pause("a sender without a receive", send_large, receive_large);
    pair.idle = sleep_in_ucp;
    ping_pong();
    across_pause("a receiver without a message", receive_large, send_large);
    /* mlx4 retransmits in software, and keeps its timer while frames are outstanding. */
    if (strstr(getenv("UCX_TAGWIRE_DEVICE") ?: "", "mlx4"))
        most_wakeups += PAUSE_US / RETRANSMISSION_PERIOD_US;
    across_pause("a sender without room", send_flood, receive_flood);
    pair_close();
    puts("passed:");
    return 0;
}
