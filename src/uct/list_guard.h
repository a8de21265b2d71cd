/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps two transports from matching one receive.
 *
 * The NIC matches at any moment, and UCP hears of it only at the next poll. A message that another
 * transport delivers in between would take the same receive, and one of the two would be lost. So
 * an iface of another transport is not polled until Tagwire's iface on that worker has taken its
 * receives out of the NIC's list. From then on the host matches, which UCP hears of at once.
 * UCP leaves an iface alone until it has traffic, so the list stays in use until then.
 */
#pragma once

#include <uct/api/uct.h>

/* Takes each iface that has just been opened, Tagwire's or not. After a failure it is closed. */
ucs_status_t tw_list_guard_add(uct_worker_h worker, uct_iface_h iface);
