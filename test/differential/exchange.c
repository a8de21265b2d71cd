/* SPDX-License-Identifier: BSD-3-Clause */
/* A plan of messages and receives, in which MPI's rules leave one match for each receive. */
#include "exchange.h"

static struct message message_plan(struct step *step)
{
    static const int common_tags[] = {0, 1, 32767};
    struct message message = {.side = step->inter ? random_below(&step->plan, 2) : 0};

    message.source = random_below(&step->plan, step->sizes[message.side]);
    message.target = random_below(&step->plan, step->sizes[!message.side]);
    /* A tag that only one rank sends can be received from any source. */
    message.tag =
        random_below(&step->plan, 2) ? RANDOM_ITEM(&step->plan, common_tags) : 10 + message.source;
    message.shape = shape_choose(&step->plan, ELEMENT_COPIED);
    return message;
}

static struct message *choose_untaken(struct exchange *exchange, uint64_t *random)
{
    size_t index = random_below(random, MESSAGES);

    while (exchange->messages[index].taken)
        index = (index + 1) % MESSAGES;
    return &exchange->messages[index];
}

/* Aims at a random message, and takes the one that MPI will give: its sender's first that fits. */
static struct receive receive_plan(struct exchange *exchange, struct step *step)
{
    uint64_t *random = &step->plan;
    struct message *aim = choose_untaken(exchange, random);
    struct receive receive = {aim, aim->source, random_below(random, 3) ? aim->tag : MPI_ANY_TAG};
    bool other_sources_fit = false;

    for (struct message *other = exchange->messages; other < exchange->messages + MESSAGES;
         other++) {
        if (other->taken || other->side != aim->side || other->target != aim->target ||
            (receive.tag != MPI_ANY_TAG && other->tag != receive.tag))
            continue;
        if (other->source != aim->source)
            other_sources_fit = true;
        else if (other < receive.message)
            receive.message = other;
    }
    receive.message->taken = true;
    if (!other_sources_fit && !step->named_sources && random_below(random, 3) == 0)
        receive.source = MPI_ANY_SOURCE;
    return receive;
}

void exchange_plan(struct exchange *exchange, struct step *step)
{
    const size_t early_receives = random_below(&step->plan, MESSAGES + 1);

    for (size_t i = 0; i < MESSAGES; i++)
        exchange->messages[i] = message_plan(step);
    for (size_t i = 0; i < MESSAGES; i++) {
        exchange->receives[i] = receive_plan(exchange, step);
        exchange->receives[i].message->expected = i < early_receives;
    }
}

bool message_is_from_here(const struct message *message, const struct step *step)
{
    return message->source == step->rank && message->side == step->side;
}

bool message_is_for_here(const struct message *message, const struct step *step)
{
    return message->target == step->rank && (!step->inter || message->side != step->side);
}
