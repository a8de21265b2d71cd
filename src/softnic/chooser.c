/* SPDX-License-Identifier: BSD-3-Clause */
/* Schedules the trials of the ways to copy, and judges them. */

#include "softnic/chooser.h"

#include "base/compiler.h"

/*
 * The schedule counts reads, not time. So two ranks that exchange messages try the same way at the
 * same moment, which the staged way needs.
 */
#define WARM_UP        16 /* reads before the first trials, in which buffers are still faulted in */
#define TRIES          4
#define TRIALS         (TRIES * (SN_COPY_WAYS - SN_COPY_STAGED))
#define CHECK_INTERVAL 128
#define TRIAL_INTERVAL 1024

/*
 * A time leaves out what the receiver then pays to fetch data from its sender's cache, and that a
 * system call cannot be interrupted. So a later way must win by an eighth. If no source took part
 * in a staged read, that way stays: it falls back to the direct one by itself.
 */
static enum sn_copy_way judge(const uint32_t *costs)
{
    enum sn_copy_way best = SN_COPY_STAGED;

    for (enum sn_copy_way way = SN_COPY_DIRECT; way < SN_COPY_WAYS; way++)
        if (costs[way] != 0 && costs[way] < costs[best] - costs[best] / 8)
            best = way;
    return best;
}

/* Whether the best way's cost has moved by half, as when the program enters another phase. */
static bool has_changed(const struct sn_length_class *class)
{
    const uint64_t then = class->costs[class->best], now = class->recent_cost;

    return now != 0 && (2 * now > 3 * then || 2 * then > 3 * now);
}

struct sn_choice sn_choose(struct sn_chooser *chooser, uint32_t length)
{
    if (chooser->forced || length < SN_SHORTEST_CHOSEN)
        return (struct sn_choice){.way = chooser->forced ?: SN_COPY_STAGED};

    const unsigned octave = __builtin_clz(SN_SHORTEST_CHOSEN) - __builtin_clz(length);
    struct sn_length_class *class = &chooser->classes[tw_min(octave, SN_LENGTH_CLASSES - 1)];

    if (class->reads++ < WARM_UP)
        return (struct sn_choice){.way = SN_COPY_STAGED};

    uint32_t number = class->reads - 1 - WARM_UP;

    if (number % CHECK_INTERVAL == 0) {
        /* A new winner must win again soon, in case its rivals were disturbed. */
        if (number == TRIAL_INTERVAL || class->best != class->former_best || has_changed(class)) {
            *class = (struct sn_length_class){.reads = WARM_UP + 1, .former_best = class->best};
            number = 0;
        }
        class->recent_cost = 0;
    }
    if (number < TRIALS) {
        const enum sn_copy_way way = SN_COPY_STAGED + number / TRIES;

        return (struct sn_choice){way, &class->costs[way]};
    }
    if (number == TRIALS)
        class->best = judge(class->costs);
    return (struct sn_choice){class->best, number % CHECK_INTERVAL >= CHECK_INTERVAL - TRIES
                                               ? &class->recent_cost
                                               : NULL};
}

void sn_choice_record(uint32_t *cost, uint32_t length, uint64_t nanoseconds)
{
    const uint32_t now = tw_min((nanoseconds << 20) / length, UINT32_MAX);

    if (*cost == 0 || now < *cost)
        *cost = now;
}
