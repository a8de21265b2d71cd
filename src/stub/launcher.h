/* SPDX-License-Identifier: BSD-3-Clause */
/* What a launcher tells a rank through its environment, ENV. Safe between fork and exec. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

/* The values of the launcher's variables, each NULL where it sets none. */
struct tw_place {
    const char *rank;
    const char *ranks;
    const char *rank_on_host;
    const char *ranks_on_host;
};

struct tw_place tw_launcher_find_place(char *const *env);

/* Each is false where the launcher does not tell, though a process with no rank has one host. */
bool tw_place_is_alone_on_host(struct tw_place place);
bool tw_place_has_one_host(struct tw_place place);

static inline bool tw_launcher_started(char *const *env)
{
    return tw_launcher_find_place(env).rank != NULL;
}

/*
 * The ranks of a job on one host share a set of names. They are abstract sockets, so a name is held
 * until its rank ends, across exec too, and leaves no file behind.
 */
struct sockaddr_un tw_launcher_name(char *const *env, const char *topic, long number);

/* Takes the name. False if another rank holds it. */
bool tw_launcher_claim(struct sockaddr_un name);
bool tw_launcher_is_held(struct sockaddr_un name);
