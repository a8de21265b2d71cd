/* SPDX-License-Identifier: BSD-3-Clause */
/* Channels on soft-mlx4 in one process, which send numbered messages and check those they get. */

#include "test/harness/mlx4_ends.h"

#define PATIENCE (60 * TW_SECOND)
#define PERIOD   251

struct tw_settings end_settings(void)
{
    struct tw_settings settings;

    tw_settings_init(&settings);
    settings.max_message = TW_DEFAULT_MAX_MESSAGE; /* no transport is there to choose it */
    strcpy(settings.rss_queues, "4");
    return settings;
}

struct end *end_open(const struct tw_settings *settings, const char *faults)
{
    const struct tw_device_settings device = {.name = "soft-mlx4", .wire_faults = (char *)faults};
    struct end *end = calloc(1, sizeof(*end));
    struct tw_error error;

    assert_non_null(end);
    assert_works(!(end->device = tw_device_open(&device, &error)), error);
    assert_works(
        tw_rss_channel_open(&end->channel, (struct tw_mlx4_device *)end->device, settings, &error),
        error);
    tw_rss_timer_stop(&end->channel);

    assert_non_null(end->memory = malloc(END_MEMORY));
    for (size_t i = 0; i < END_MEMORY; i++)
        end->memory[i] = i % PERIOD;
    end->mr =
        must_register(end->device, end->memory, END_MEMORY,
                      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
    return end;
}

void end_connect(struct end *end, const struct tw_rss_address *address)
{
    struct tw_error error;

    assert_works(!(end->flow = tw_rss_flow_get(&end->channel, address, &error)), error);
}

void ends_connect(struct end *a, struct end *b)
{
    end_connect(a, &b->channel.address);
    end_connect(b, &a->channel.address);
}

void end_collect(struct end *end)
{
    for (struct tw_rss_transfer *done; (done = tw_rss_transfers_pop(&end->channel.finished));) {
        end->finished += done->status == UCS_OK;
        end->failed += done->status != UCS_OK;
        if (done->status != UCS_OK)
            end->failure = done->status;
        tw_rss_transfer_free(&end->channel, done);
    }
}

void end_shut_down(struct end *end)
{
    tw_rss_channel_shut_down(&end->channel);
    end_collect(end);
}

void end_close(struct end *end)
{
    end->channel.options.timeout = 0;
    end_shut_down(end);
    tw_rss_channel_close(&end->channel);
    end->device->ops->deregister_memory(end->device, end->mr);
    end->device->ops->close(end->device);
    free(end->memory);
    free(end);
}

static struct tw_rss_transfer *take(struct end *end, uint8_t kind, bool report, const void *prefix,
                                    size_t prefix_length)
{
    assert_true(tw_rss_transfer_reserve(&end->channel));
    struct tw_rss_transfer *transfer = tw_rss_transfer_take(end->flow, kind, report ? end : NULL);

    memcpy(transfer->copied, prefix, prefix_length);
    transfer->length = transfer->copied_length = prefix_length;
    return transfer;
}

static void submit(struct end *end, struct tw_rss_transfer *transfer, size_t offset, size_t length)
{
    transfer->entries[0] = (struct ibv_sge){(uintptr_t)end->memory + offset, length, end->mr->lkey};
    transfer->entry_count = length > 0;
    transfer->length += transfer->kind == TW_RSS_READ ? 0 : length;
    tw_rss_transfer_submit(transfer);
}

bool end_try_send(struct end *end, size_t length, bool report)
{
    tw_guard_enter(&end->channel.guard);
    const bool is_admitted = tw_rss_flow_admits(end->flow);
    if (is_admitted) {
        submit(end, take(end, TW_RSS_MESSAGE, report, &end->sent, sizeof(end->sent)),
               end->sent % PERIOD, length - sizeof(end->sent));
        end->sent++;
        end->bytes_sent += length;
    }
    tw_guard_leave(&end->channel.guard);
    return is_admitted;
}

void end_access(struct end *end, uint8_t kind, size_t offset, const void *remote, uint32_t rkey,
                size_t length)
{
    const struct tw_rss_range range = {htobe64((uintptr_t)remote), htobe32(rkey), htobe32(length)};

    tw_guard_enter(&end->channel.guard);
    submit(end, take(end, kind, true, &range, sizeof(range)), offset, length);
    tw_guard_leave(&end->channel.guard);
}

/* Each flow's messages are numbered from 0; its user pointer serves to count them. */
static void check(struct end *end, const struct tw_rss_message *message)
{
    const uint32_t number = (uintptr_t)message->flow->user;

    message->flow->user = (void *)((uintptr_t)number + 1);
    assert_memory_equal(message->data, &number, sizeof(number));
    assert_memory_equal((uint32_t *)message->data + 1, end->memory + number % PERIOD,
                        message->length - sizeof(number));
    end->received++;
    end->bytes_received += message->length;
}

void end_poll(struct end *end)
{
    struct tw_rss_message message;

    tw_guard_enter(&end->channel.guard);
    tw_rss_channel_begin_poll(&end->channel);
    while (tw_rss_channel_receive(&end->channel, &message))
        check(end, &message);
    tw_rss_channel_end_poll(&end->channel);
    end_collect(end);
    tw_guard_leave(&end->channel.guard);
}

void ends_poll(struct end *a, struct end *b, uint64_t *deadline)
{
    if (*deadline == 0)
        *deadline = tw_now() + PATIENCE;
    assert_true(tw_now() < *deadline);
    end_poll(a);
    if (b)
        end_poll(b);
}
