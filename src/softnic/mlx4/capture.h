/* SPDX-License-Identifier: BSD-3-Clause */
/* Frames into a pcap file, for tshark and its kin. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Creates DIRECTORY/mlx4-PID-PORT.pcap. Returns its descriptor, or -1. */
int sn_mlx4_capture_open(const char *directory, uint32_t node, struct tw_error *error);

void sn_mlx4_capture_write(int fd, const uint8_t *frame, uint32_t length);
