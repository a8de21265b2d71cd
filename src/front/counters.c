/* SPDX-License-Identifier: BSD-3-Clause */
/* The route's part of a line of counters. */
#include "front/counters.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define FIELD(name) offsetof(struct tw_front_counters, name)

const struct tw_counter_key tw_front_counter_keys[] = {
    {"receives", FIELD(receives), false},
    {"bytes", FIELD(bytes), false},
    {"wildcards", FIELD(wildcards), false},
    {"tag_probes", FIELD(probes), false}, /* mlx4 has `probes` of its own */
    {"posted_max", FIELD(posted_max), true},
    {"unexpected_max", FIELD(unexpected_max), true},
    {"probed", FIELD(probed), false},
    {"late", FIELD(late), false},
    {"held", FIELD(held), false},
    {"offload_off", FIELD(offload_off), false},
    {"not_contiguous", FIELD(not_contiguous), false},
    {"any_source", FIELD(any_source), false},
    {"small", FIELD(small), false},
    {"behind", FIELD(behind), false},
    {"unknown_sender", FIELD(unknown_sender), false},
    {0},
};

void tw_front_counters_format(const struct tw_front_counters *counters, const char *rank,
                              const char *route, const char *mpi, char text[TW_COUNTERS_TEXT_MAX])
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host));

    int length = snprintf(text, TW_COUNTERS_TEXT_MAX, " rank=%.20s host=%s mpi=%s route=%s", rank,
                          host, mpi, route);

    for (const struct tw_counter_key *key = tw_front_counter_keys; key->name; key++)
        length += snprintf(text + length, TW_COUNTERS_TEXT_MAX - length, " %s=%" PRIu64, key->name,
                           *(const uint64_t *)((const char *)counters + key->offset));
}
