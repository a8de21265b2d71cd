/* SPDX-License-Identifier: BSD-3-Clause */
/* Schedules the trials of cached against uncached stores, runs them and judges them. */

#include "softnic/stores.h"

#include "softnic/port.h"

/*
 * The traffic between two trials, in samples. It doubles with each trial that changes nothing, and
 * at its longest the trials take about 0.5% of the time.
 */
#define SHORTEST_INTERVAL 16
#define MOST_DOUBLINGS    5

/* A class is tried with a length from the middle of its octave. */
#define SHORTEST_SAMPLE (SN_SHORTEST_UNCACHED * 3 / 2)
_Static_assert(SHORTEST_SAMPLE << (SN_STORE_CLASSES - 1) == SN_SAMPLE_SIZE, "the last one fits");

/* The fence makes the time include the stores that are still on their way. */
static uint32_t time_copy(void *to, const void *from, uint32_t length, bool is_uncached)
{
    const uint64_t began = tw_now();

    sn_copy_to_peer(to, from, length, is_uncached);
    atomic_thread_fence(memory_order_seq_cst);
    return tw_min(tw_now() - began, UINT32_MAX / 2);
}

/* Both sides copy with a buffer that is in their cache, so that neither sample pays for that. */
static uint8_t *warm_scratch(const struct sn_port *port, uint32_t length)
{
    return memset(port->inbox.header->scratch, UINT8_MAX, length);
}

static void write_samples(struct sn_link *link, uint32_t length)
{
    struct sn_trial *trial = &link->lane->trial;
    const uint8_t *scratch = warm_scratch(link->peer->port, length);

    for (unsigned is_uncached = 0; is_uncached < TW_COUNT(trial->samples); is_uncached++)
        trial->times[is_uncached] =
            time_copy(trial->samples[is_uncached], scratch, length, is_uncached);
    atomic_store_explicit(&link->lane->sample_length, length, memory_order_release);
    sn_link_call(link);
}

TW_COLD void sn_stores_read_samples(struct sn_port *port, struct sn_lane *lane)
{
    struct sn_trial *trial = &lane->trial;
    const uint32_t length = tw_min(atomic_load(&lane->sample_length), SN_SAMPLE_SIZE);
    uint8_t *scratch = warm_scratch(port, length);

    for (unsigned i = 0; i < TW_COUNT(trial->samples); i++)
        trial->times[i] += time_copy(scratch, trial->samples[i], length, false);
    atomic_store_explicit(&lane->sample_length, 0, memory_order_release);
}

/*
 * Uncached stores take memory bandwidth from other ranks, so they need a clear win to come in.
 * An interrupt or a page fault can spoil one trial, so it takes two in a row to change the choice.
 */
static void judge(struct sn_store_class *class, const struct sn_trial *trial)
{
    const uint32_t margin = class->is_uncached ? 0 : trial->times[false] / 16;
    const bool is_uncached = trial->times[true] < trial->times[false] - margin;

    if (is_uncached == class->is_uncached)
        *class = (struct sn_store_class){
            .bytes = class->bytes,
            .agreements = tw_min(class->agreements + 1, MOST_DOUBLINGS),
            .is_uncached = is_uncached,
        };
    else if (class->is_in_doubt)
        *class = (struct sn_store_class){.is_uncached = is_uncached};
    else
        class->is_in_doubt = true;
}

static bool is_due(const struct sn_store_class *class, uint32_t sample_length)
{
    return class->is_in_doubt || class->bytes >= sample_length * SHORTEST_INTERVAL
                                                     << class->agreements;
}

TW_COLD static void advance_trials(struct sn_link *link, struct sn_store_class *class,
                                   uint32_t sample_length)
{
    struct sn_store_choice *choice = &link->stores;

    if (atomic_load_explicit(&link->lane->sample_length, memory_order_acquire))
        return;
    if (choice->on_trial)
        judge(choice->on_trial, &link->lane->trial);
    choice->on_trial = is_due(class, sample_length) ? class : NULL;
    if (choice->on_trial) {
        class->bytes = 0;
        write_samples(link, sample_length);
    }
}

bool sn_stores_choose_long(struct sn_link *link, uint32_t length, uint32_t bytes)
{
    const enum sn_stores forced = link->peer->port->stores;

    if (forced || !SN_HAS_UNCACHED_STORES)
        return forced == SN_STORES_UNCACHED;

    const unsigned octave =
        __builtin_clz(SN_SHORTEST_UNCACHED) - __builtin_clz(tw_min(length, SN_SAMPLE_SIZE));
    const uint32_t sample_length = SHORTEST_SAMPLE << octave;
    struct sn_store_class *class = &link->stores.classes[octave];

    class->bytes += bytes;
    if (tw_unlikely(link->stores.on_trial || is_due(class, sample_length)))
        advance_trials(link, class, sample_length);
    return class->is_uncached;
}
