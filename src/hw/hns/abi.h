/* SPDX-License-Identifier: BSD-3-Clause */
/* The hns driver's share of the uverbs commands, with what older kernel headers lack. */
#pragma once

#include <rdma/hns-abi.h>
#include <stdint.h>

#define TW_HNS_DRIVER_ABI 1
#define TW_HNS_PCI_VENDOR 0x19e5

/* In the config word of both the request for a context and the response. */
#define TW_HNS_CONFIG_RQ_INLINE (1 << 1)

#define TW_HNS_LOG_WQE_SIZE 6

struct tw_hns_modify_qp_response {
    uint8_t maps_dscp; /* then the doorbell's service level is the priority below */
    uint8_t priority;
    uint8_t reserved[6];
};
_Static_assert(sizeof(struct tw_hns_modify_qp_response) == 8, "modify response size");
