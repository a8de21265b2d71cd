/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An RDMA read. chooser.h has the three ways in which it can go. Two need both NICs to be stepped,
 * and an order to the source (pull.h). If either side stops taking part, the other moves the rest
 * by itself.
 */
#pragma once

#include "softnic/request.h"

enum sn_status sn_read_advance(struct sn_link *link, const struct sn_request *request,
                               struct sn_cursor *cursor);
