/* SPDX-License-Identifier: BSD-3-Clause */
/* The Ethernet between mlx4 ports: a switch that forwards by MAC address, with faults on demand. */

#include "softnic/copy.h"
#include "softnic/mlx4/model.h"

#include "softnic/mlx4/capture.h"

#include <stdlib.h>
#include <unistd.h>

#define BACKLOG_FRAMES 1024
#define LONGEST_DELAY  (100 * TW_MICROSECOND)

struct sn_mlx4_stored {
    struct sn_mlx4_stored *next;
    struct sn_mlx4_frame frame;
    uint8_t bytes[];
};

/* The switch's buffer for one slow port, which must hold up no frame to any other. */
struct sn_mlx4_backlog {
    struct sn_mlx4_backlog *next;
    struct sn_peer *peer;
    struct sn_mlx4_stored *first;
    struct sn_mlx4_stored *last;
    unsigned count;
};

static struct sn_mlx4_stored *store(const struct sn_mlx4_frame *frame)
{
    struct sn_mlx4_stored *stored = malloc(sizeof(*stored) + frame->length);

    if (stored) {
        stored->next = NULL;
        stored->frame = (struct sn_mlx4_frame){stored->bytes, frame->length, frame->is_summed};
        memcpy(stored->bytes, frame->bytes, frame->length);
    }
    return stored;
}

/* False if the peer's lane has no room. */
TW_INLINE bool transmit(struct sn_mlx4_wire *wire, struct sn_link *link,
                        const struct sn_mlx4_frame *frame)
{
    const struct sn_room room =
        sn_link_claim(link) ? sn_link_reserve_extended(link, frame->length) : (struct sn_room){0};
    uint16_t lane = 0;

    if (tw_unlikely(!room.packet))
        return false;
    sn_copy_to_peer(sn_lane_data(link->lane, room.data_position), frame->bytes, frame->length,
                    sn_stores_choose(link, frame->length, frame->length));
    room.packet->immediate = frame->is_summed ? SN_MLX4_IS_SUMMED : 0;
    if (frame->length <= SN_MLX4_SHORT_FRAME && frame->is_summed && wire->is_plain)
        room.packet->immediate |= sn_mlx4_memo_offer(wire, link, frame, &lane);
    room.packet->data_position = room.data_position;
    sn_link_publish(link, room.packet, SN_OP_SEND | SN_EXTENDED, frame->length, lane, 0, 0);
    return true;
}

static void backlog_pop(struct sn_mlx4_backlog *backlog)
{
    struct sn_mlx4_stored *stored = backlog->first;

    backlog->first = stored->next;
    backlog->count--;
    free(stored);
}

static void backlog_destroy(struct sn_mlx4_backlog **at)
{
    struct sn_mlx4_backlog *backlog = *at;

    while (backlog->first)
        backlog_pop(backlog);
    backlog->peer->link.stalled = false;
    sn_peer_put(backlog->peer);
    *at = backlog->next;
    free(backlog);
}

/* True if nothing is left. */
static bool backlog_send(struct sn_mlx4_wire *wire, struct sn_mlx4_backlog *backlog)
{
    while (backlog->first && transmit(wire, &backlog->peer->link, &backlog->first->frame)) {
        backlog_pop(backlog);
        backlog->peer->port->worked = true;
    }
    return !backlog->first;
}

static struct sn_mlx4_backlog *backlog_of(struct sn_mlx4_wire *wire, struct sn_peer *peer)
{
    struct sn_mlx4_backlog *backlog = wire->backlogs;

    while (backlog && backlog->peer != peer)
        backlog = backlog->next;
    if (!backlog && (backlog = malloc(sizeof(*backlog)))) {
        *backlog = (struct sn_mlx4_backlog){.next = wire->backlogs, .peer = peer};
        peer->references++;
        wire->backlogs = backlog;
        sn_port_stall(wire->port, &wire->stall);
        sn_link_stall(&peer->link);
    }
    return backlog;
}

TW_NOINLINE static void forward_late(struct sn_mlx4_wire *wire, struct sn_peer *peer,
                                     const struct sn_mlx4_frame *frame)
{
    struct sn_mlx4_backlog *backlog = backlog_of(wire, peer);

    if (backlog && backlog_send(wire, backlog) && transmit(wire, &peer->link, frame))
        return;
    struct sn_mlx4_stored *stored =
        backlog && backlog->count < BACKLOG_FRAMES ? store(frame) : NULL;
    if (!stored) {
        wire->overflows++;
        return;
    }
    *(backlog->first ? &backlog->last->next : &backlog->first) = stored;
    backlog->last = stored;
    backlog->count++;
}

TW_NOINLINE struct sn_peer *sn_mlx4_wire_switch(struct sn_mlx4_wire *wire, uint32_t node)
{
    struct tw_error error;

    if (wire->last_peer)
        sn_peer_put(wire->last_peer);
    return wire->last_peer = node ? sn_peer_get(wire->port, node, &error) : NULL;
}

TW_INLINE void forward_to(struct sn_mlx4_wire *wire, uint32_t node,
                          const struct sn_mlx4_frame *frame)
{
    struct sn_peer *peer = sn_mlx4_wire_peer(wire, node);

    /* A link is stalled while it has a backlog. */
    if (peer && tw_unlikely(peer->link.stalled || !transmit(wire, &peer->link, frame)))
        forward_late(wire, peer, frame);
}

static void forward(struct sn_mlx4_wire *wire, const struct sn_mlx4_frame *frame)
{
    forward_to(wire, wire->locate ? wire->locate(frame) : sn_mlx4_mac_node(frame->bytes), frame);
}

static void release_delayed(struct sn_mlx4_wire *wire)
{
    if (wire->delayed)
        forward(wire, &wire->delayed->frame);
    free(wire->delayed);
    wire->delayed = NULL;
}

TW_NOINLINE static void send_with_faults(struct sn_mlx4_wire *wire,
                                         const struct sn_mlx4_frame *frame)
{
    const enum sn_mlx4_fate fate = sn_mlx4_faults_draw(&wire->faults);

    if (wire->capture_fd >= 0)
        sn_mlx4_capture_write(wire->capture_fd, frame->bytes, frame->length);
    if (fate == SN_MLX4_LOST)
        return;
    if (fate == SN_MLX4_REORDERED && !wire->delayed) {
        wire->delayed = store(frame);
        wire->delayed_until = tw_now() + LONGEST_DELAY;
        sn_port_stall(wire->port, &wire->stall);
        return;
    }
    for (int copies = fate == SN_MLX4_REPEATED ? 2 : 1; copies > 0; copies--)
        forward(wire, frame);
    release_delayed(wire);
}

void sn_mlx4_wire_send(struct sn_mlx4_wire *wire, const struct sn_mlx4_frame *frame)
{
    if (tw_likely(wire->is_plain))
        forward_to(wire, sn_mlx4_mac_node(frame->bytes), frame);
    else
        send_with_faults(wire, frame);
}

static void resume(struct sn_stall *stall)
{
    struct sn_mlx4_wire *wire = tw_container_of(stall, struct sn_mlx4_wire, stall);

    if (wire->delayed && tw_now() >= wire->delayed_until)
        release_delayed(wire);
    for (struct sn_mlx4_backlog **at = &wire->backlogs; *at;) {
        if (backlog_send(wire, *at) || sn_link_stall(&(*at)->peer->link) == SN_UNREACHABLE)
            backlog_destroy(at);
        else
            at = &(*at)->next;
    }
    wire->port->cannot_sleep |= wire->delayed != NULL;
    if (wire->delayed || wire->backlogs)
        sn_port_stall(wire->port, stall);
}

int sn_mlx4_wire_open(struct sn_mlx4_wire *wire, struct sn_port *port,
                      const struct sn_mlx4_wire_attr *attr, struct tw_error *error)
{
    *wire = (struct sn_mlx4_wire){.port = port,
                                  .address = attr->shared_address ?: port->node,
                                  .locate = attr->locate,
                                  .capture_fd = -1,
                                  .stall.resume = resume};
    if (sn_mlx4_faults_parse(&wire->faults, attr->faults ? attr->faults : "", error))
        return -1;
    if (attr->capture && *attr->capture &&
        (wire->capture_fd = sn_mlx4_capture_open(attr->capture, port->node, error)) < 0)
        return -1;
    wire->is_plain = wire->capture_fd < 0 && !sn_mlx4_faults_any(&wire->faults) && !wire->locate;
    return 0;
}

void sn_mlx4_wire_close(struct sn_mlx4_wire *wire)
{
    release_delayed(wire);
    while (wire->backlogs) {
        backlog_send(wire, wire->backlogs);
        backlog_destroy(&wire->backlogs);
    }
    sn_mlx4_wire_switch(wire, 0);
    if (wire->capture_fd >= 0)
        close(wire->capture_fd);
}
