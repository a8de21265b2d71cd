/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates a completion channel, and counts its events. */

#include "device/verbs.h"

#include <fcntl.h>

struct ibv_comp_channel *tw_verbs_channel_create(const struct tw_verbs_nic *nic,
                                                 struct tw_error *error)
{
    struct ibv_comp_channel *channel = ibv_create_comp_channel(nic->context);

    if (channel)
        fcntl(channel->fd, F_SETFL, O_NONBLOCK);
    else
        tw_error_set_errno(error, "cannot create a completion channel on %s", nic->device.name);
    return channel;
}

void tw_verbs_channel_take_events(struct ibv_comp_channel *channel)
{
    struct ibv_cq *cq;
    void *count;

    while (ibv_get_cq_event(channel, &cq, &count) == 0) {
        ++*(unsigned *)count;
        ibv_ack_cq_events(cq, 1);
    }
}
