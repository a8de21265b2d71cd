/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds the sender of a rendezvous request where packets are routed by GID.
 *
 * To answer a request that the NIC has not, software needs the sender's target. The request has
 * its number, and the CQE its LID, but neither has the GID, and numbers repeat from host to host.
 * The request is full, so the sender announces each one in a message just ahead of it. That message
 * is therefore the sender's latest when the request arrives, and the directory keeps no others.
 */
#pragma once

#include "dct/target.h"
#include "port/wire.h"

/* Tells two senders' requests apart: MPI's tags name the sender, and so does UCP's header. */
struct tw_dc_request_name {
    struct ibv_tmh tmh;
    __be32 buffer; /* the low half of the data's address */
} __attribute__((packed));

struct tw_dc_announcement {
    struct tw_untagged header;
    struct tw_dc_address sender;
    struct tw_dc_request_name request;
} __attribute__((packed));

struct tw_dc_directory {
    void *root; /* a tree of tsearch, with one entry for each sender */
    uint64_t announcements;
};

static inline struct tw_dc_request_name tw_dc_request_name(const struct tw_rndv_request *request)
{
    return (struct tw_dc_request_name){request->tmh, htobe32(be64toh(request->rvh.va))};
}

/* False if there is no memory. */
bool tw_dc_directory_add(struct tw_dc_directory *directory,
                         const struct tw_dc_announcement *announcement);

/* The target with this NUMBER that has announced REQUEST, or NULL. */
const struct tw_dc_address *tw_dc_directory_find(const struct tw_dc_directory *directory,
                                                 __be32 number,
                                                 const struct tw_rndv_request *request);

void tw_dc_directory_destroy(struct tw_dc_directory *directory);
