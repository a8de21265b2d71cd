/* SPDX-License-Identifier: BSD-3-Clause */
/* Schedules the trials of the ways to copy, and judges them. */

#include "softnic/chooser.h"

#include "base/compiler.h"

#include <stdbool.h>

/*
 * The schedule counts reads, not time. So two ranks that exchange messages try the same way at the
 * same moment, which the staged way needs.
 */
#define WARM_UP        16 /* reads before the first trials, in which buffers are still faulted in */
#define TRIES          4
#define TRIALS         (TRIES * TW_COUNT(tried_ways))
#define CHECK_INTERVAL 128
#define TRIAL_INTERVAL 1024

/* Staging comes twice, so that one disturbance cannot make another way seem better. */
static const enum sn_copy_way tried_ways[] = {SN_COPY_STAGED, SN_COPY_DIRECT, SN_COPY_SHARED,
                                              SN_COPY_STAGED};

/*
 * A system call cannot be interrupted, so a later way must win by an eighth. It must also shorten
 * the whole cycle: a cross-process copy drags the source's buffer into the reader's cache, and the
 * source pays for that when it next writes there. If no source took part in a staged read, that way
 * stays, since it falls back to the direct one by itself.
 */
static enum sn_copy_way judge(const struct sn_cost *costs)
{
    enum sn_copy_way best = SN_COPY_STAGED;

    for (enum sn_copy_way way = SN_COPY_DIRECT; way < SN_COPY_WAYS; way++)
        if (costs[way].read != 0 && costs[way].read < costs[best].read - costs[best].read / 8 &&
            costs[way].cycle <= costs[best].cycle)
            best = way;
    return best;
}

/* A time that is very far behind the staged one has lost its core, and shows nothing. */
static bool is_longer(uint32_t time, uint32_t staged)
{
    return time > staged && time / 6 < staged;
}

/* Whether WAY would lose to staging even if it were SPEED_UP times as fast. */
static bool is_behind(const struct sn_cost *costs, enum sn_copy_way way, unsigned speed_up)
{
    return is_longer(costs[way].read / speed_up, costs[SN_COPY_STAGED].read) ||
           is_longer(costs[way].cycle / speed_up, costs[SN_COPY_STAGED].cycle);
}

/* Whether WAY, which has had TRIED reads, cannot win. Sharing at best halves the direct time. */
static bool is_hopeless(const struct sn_cost *costs, enum sn_copy_way way, unsigned tried)
{
    return (tried >= TRIES / 2 && is_behind(costs, way, 1)) ||
           (way == SN_COPY_SHARED && is_behind(costs, SN_COPY_DIRECT, 2));
}

/* Whether the best way's cost has moved by half, as when the program enters another phase. */
static bool has_changed(const struct sn_length_class *class)
{
    const uint64_t then = class->costs[class->best].read, now = class->recent_cost.read;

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
        class->recent_cost = (struct sn_cost){0};
    }
    if (number < TRIALS) {
        const enum sn_copy_way way = tried_ways[number / TRIES];

        if (is_hopeless(class->costs, way, number % TRIES))
            return (struct sn_choice){.way = SN_COPY_STAGED};
        return (struct sn_choice){way, &class->costs[way]};
    }
    if (number == TRIALS)
        class->best = judge(class->costs);
    return (struct sn_choice){class->best, number % CHECK_INTERVAL >= CHECK_INTERVAL - TRIES
                                               ? &class->recent_cost
                                               : NULL};
}

static void lower(uint32_t *least, uint32_t length, uint64_t nanoseconds)
{
    const uint32_t now = tw_min((tw_min(nanoseconds, UINT32_MAX) << 20) / length, UINT32_MAX);

    if (*least == 0 || now < *least)
        *least = now;
}

void sn_choice_record(struct sn_cost *cost, uint32_t length, uint64_t began, uint64_t ended)
{
    lower(&cost->read, length, ended - began);
    if (cost->last_end != 0)
        lower(&cost->cycle, length, ended - cost->last_end);
    cost->last_end = ended;
}
