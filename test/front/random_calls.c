/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Random posts, sends, probes and cancels, against two naive lists. The queues swing from empty to
 * hundreds deep and back, on either side, so they cross the front's depth in both directions.
 *
 *     random-calls SEED STEPS alone|sleeping|threads|workers
 *
 * Each thread has tags of its own. With `threads` they share a worker, and with `workers` not.
 */
#include "base/compiler.h"
#include "receives.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define THREADS   3
#define MAX_DEPTH 400
#define TAG_BITS  0xfffu
#define MASKS     12 /* more than the index has views */
#define MARKER    (UINT64_C(1) << 63)

struct player {
    struct loop loop;
    ucp_tag_t base; /* the bits of a tag that are the thread's */
    uint64_t random;
    long steps;
    ucp_tag_t masks[MASKS];
    unsigned mask_count; /* that are in use */
    bool has_sent;       /* since the messages last settled */

    /* Oldest first. */
    struct receive *posted[MAX_DEPTH];
    struct message *unexpected[MAX_DEPTH];
    size_t posted_count, unexpected_count;

    /* Matches that have yet to be checked. */
    struct receive *matched[MAX_DEPTH];
    struct message *matched_to[MAX_DEPTH];
    size_t matched_count;
};

static unsigned below(struct player *player, size_t bound)
{
    player->random = player->random * 6364136223846793005u + 1442695040888963407u;
    return (player->random >> 32) * bound >> 32;
}

#define TAKE(list, count, index)                                                                   \
    ({                                                                                             \
        __typeof__(*(list)) taken = (list)[index];                                                 \
        memmove((list) + (index), (list) + (index) + 1, (--(count) - (index)) * sizeof(void *));   \
        taken;                                                                                     \
    })

static void message_finish(struct player *player, struct message *message)
{
    REQUIRE_OK(loop_wait(&player->loop, message->send));
    free(message->data);
    free(message);
}

static void check_matches(struct player *player)
{
    for (size_t i = 0; i < player->matched_count; i++) {
        receive_finish(&player->loop, player->matched[i], player->matched_to[i]);
        message_finish(player, player->matched_to[i]);
        free(player->matched[i]);
    }
    player->matched_count = 0;
}

static void match(struct player *player, struct receive *receive, struct message *message)
{
    player->matched[player->matched_count] = receive;
    player->matched_to[player->matched_count++] = message;
    if (player->matched_count == MAX_DEPTH || below(player, 4) == 0)
        check_matches(player);
}

/* What posts and sends match does not depend on when the messages arrive. Probes and cancels do. */
static void settle(struct player *player)
{
    if (player->has_sent)
        loop_settle(&player->loop, player->base | MARKER);
    player->has_sent = false;
}

static size_t find_unexpected(const struct player *player, ucp_tag_t tag, ucp_tag_t mask)
{
    size_t i = 0;

    while (i < player->unexpected_count && ((player->unexpected[i]->tag ^ tag) & mask))
        i++;
    return i;
}

/* With AIMS, a tag from the other side's queue, so that the queue shrinks. */
static ucp_tag_t tag_to_receive(struct player *player, bool aims)
{
    return aims && player->unexpected_count
               ? player->unexpected[below(player, player->unexpected_count)]->tag
               : player->base | below(player, TAG_BITS + 1);
}

static size_t random_length(struct player *player)
{
    static const size_t bounds[] = {16, 16, 16, 16, 16, 2000, 2000, 40000};

    return 8 + below(player, bounds[below(player, TW_COUNT(bounds))]);
}

static void post(struct player *player, bool aims)
{
    struct receive *receive = calloc(1, sizeof(*receive));

    REQUIRE(receive, "out of memory");
    receive->tag = tag_to_receive(player, aims);
    receive->mask = player->masks[below(player, player->mask_count)];
    receive->style = below(player, STYLES);
    receive->layout = below(player, 2) ? CONTIGUOUS : below(player, LAYOUTS);
    receive->capacity = below(player, 8) ? 40008 : random_length(player);
    /* Only its datatype can tell that such a receive has ended. */
    if (receive->style == FREED_EARLY)
        receive->layout = GENERIC, receive->capacity = 40008;

    const size_t found = find_unexpected(player, receive->tag, receive->mask);

    receive_post(&player->loop, receive);
    if (found < player->unexpected_count)
        match(player, receive, TAKE(player->unexpected, player->unexpected_count, found));
    else
        player->posted[player->posted_count++] = receive;
}

static void send_message(struct player *player, bool aims)
{
    struct message *message = calloc(1, sizeof(*message));
    const ucp_request_param_t param = {0};
    size_t found = 0;

    REQUIRE(message, "out of memory");
    message->tag = aims && player->posted_count
                       ? player->posted[below(player, player->posted_count)]->tag
                       : player->base | below(player, TAG_BITS + 1);
    message->length = random_length(player);
    message->is_synchronous = below(player, 8) == 0;
    REQUIRE((message->data = malloc(message->length)), "out of memory");
    memset(message->data, (int)below(player, 200), message->length);
    memcpy(message->data, &player->random, sizeof(player->random));
    message->send = (message->is_synchronous ? ucp_tag_send_sync_nbx : ucp_tag_send_nbx)(
        player->loop.ep, message->data, message->length, message->tag, &param);
    player->has_sent = true;

    while (found < player->posted_count &&
           ((player->posted[found]->tag ^ message->tag) & player->posted[found]->mask))
        found++;
    if (found < player->posted_count)
        match(player, TAKE(player->posted, player->posted_count, found), message);
    else
        player->unexpected[player->unexpected_count++] = message;
}

static void probe(struct player *player, bool aims)
{
    const ucp_tag_t tag = tag_to_receive(player, aims);
    const ucp_tag_t mask = player->masks[below(player, player->mask_count)];
    const size_t found = find_unexpected(player, tag, mask);
    const bool removes = below(player, 2);
    ucp_tag_recv_info_t info;

    settle(player);

    ucp_tag_message_h handle = ucp_tag_probe_nb(player->loop.worker, tag, mask, removes, &info);

    REQUIRE(!handle == (found == player->unexpected_count), "a probe %s",
            handle ? "found what is not there" : "missed a message");
    if (!handle)
        return;

    struct message *message = player->unexpected[found];

    REQUIRE(info.sender_tag == message->tag && info.length == message->length,
            "a probe found another message than the oldest");
    REQUIRE(!message->is_synchronous || ucp_request_check_status(message->send) == UCS_INPROGRESS,
            "a synchronous send completed before its receive was posted");
    if (!removes)
        return;

    char buffer[info.length];

    REQUIRE_OK(
        loop_wait(&player->loop, ucp_tag_msg_recv_nbx(player->loop.worker, buffer, info.length,
                                                      handle, &(ucp_request_param_t){0})));
    REQUIRE(!memcmp(buffer, message->data, info.length), "a probe took another message");
    message_finish(player, TAKE(player->unexpected, player->unexpected_count, found));
}

static void cancel(struct player *player)
{
    if (!player->posted_count)
        return;
    settle(player);

    const size_t index = below(player, player->posted_count);
    struct receive *receive = player->posted[index];

    receive_require_waiting(receive);
    if (!receive_can_cancel(receive))
        return;
    ucp_request_cancel(player->loop.worker, receive->request);
    receive_finish(&player->loop, receive, NULL);
    free(TAKE(player->posted, player->posted_count, index));
}

/* Fills one queue towards DEPTH, and then empties both. */
static void swing(struct player *player, bool posts_first, size_t depth)
{
    for (size_t step = 0; step < 3 * depth || player->posted_count || player->unexpected_count;
         step++, player->steps--) {
        const bool fills = step < 3 * depth;
        const bool should_post = fills ? posts_first : player->unexpected_count > 0;
        const size_t deepest = tw_max(player->posted_count, player->unexpected_count);
        const unsigned dice = below(player, 16);

        if (dice == 0)
            cancel(player);
        else if (dice <= 2)
            probe(player, !fills || below(player, 2));
        else if (deepest >= depth)
            (player->posted_count == deepest ? send_message : post)(player, true);
        else
            (should_post == (dice > 3) ? post : send_message)(player, !fills || dice == 3);
    }
    check_matches(player);
}

static void *play(void *argument)
{
    struct player *player = argument;

    while (player->steps > 0) {
        /* Most masks leave few bits open, or the queues could not grow. */
        player->mask_count = 1 + below(player, MASKS);
        for (unsigned i = 0; i < MASKS; i++) {
            player->masks[i] = UINT64_MAX;
            for (unsigned open = below(player, 5); open > 0; open--)
                player->masks[i] &= ~(UINT64_C(1) << below(player, 12));
        }
        if (below(player, 4) == 0)
            player->masks[MASKS - 1] = ~(ucp_tag_t)TAG_BITS;
        swing(player, below(player, 2),
              1 + below(player, below(player, 2) ? MAX_DEPTH / 2 + 150 : 10));
    }
    return NULL;
}

/* The worker is destroyed with receives waiting. UCP would warn of any that it had offloaded. */
static void abandon_receives(const struct loop *loop)
{
    static ucp_dt_iov_t nothing = {&nothing, 0};
    const ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
                                       .datatype = ucp_dt_make_iov()};

    for (ucp_tag_t tag = 0; tag < MAX_DEPTH; tag++)
        REQUIRE(UCS_PTR_IS_PTR(ucp_tag_recv_nbx(loop->worker, &nothing, 1, tag, ~MARKER, &param)),
                "a message was left over");
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 4, "usage: random-calls SEED STEPS alone|sleeping|threads|workers");

    static struct player players[THREADS];
    const bool sleeps = !strcmp(argv[3], "sleeping"), shares = !strcmp(argv[3], "threads");
    const int count = shares || !strcmp(argv[3], "workers") ? THREADS : 1;
    const int workers = shares ? 1 : count;
    ucp_context_h context = loop_context_open(sleeps ? UCP_FEATURE_WAKEUP : 0, workers > 1);
    pthread_t threads[THREADS];

    receives_init();
    for (int i = 0; i < count; i++) {
        players[i].loop = shares && i > 0 ? players[0].loop
                          : shares        ? loop_open(context, UCS_THREAD_MODE_MULTI)
                                          : loop_open(context, UCS_THREAD_MODE_SERIALIZED);
        players[i].loop.sleeps = sleeps;
        players[i].base = (ucp_tag_t)(i + 1) << 32;
        players[i].random = strtoull(argv[1], NULL, 10) * THREADS + i;
        players[i].steps = strtol(argv[2], NULL, 10);
        REQUIRE(pthread_create(&threads[i], NULL, play, &players[i]) == 0, "no thread");
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < workers; i++) {
        abandon_receives(&players[i].loop);
        loop_close(&players[i].loop);
    }
    receives_destroy();
    loop_context_close(context, (long)workers * MAX_DEPTH);
    return EXIT_SUCCESS;
}
