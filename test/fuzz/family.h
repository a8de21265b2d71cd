/* SPDX-License-Identifier: BSD-3-Clause */
/* One family's bare queues, which send to themselves. */
#pragma once

#include "softnic/port.h"
#include "test/fuzz/fuzz.h"

#define FUZZ_LONGEST 512

struct family {
    const char *name;
    /* Both cover the zones too. */
    struct sn_port *(*open)(void);
    void (*close)(void);
    /* Posts a mutated WQE, and requires a CQE. False if that tells of an error. */
    bool (*post)(void);
    /* Takes the other CQEs, replaces what has failed, and sees that a receive is posted. */
    void (*recover)(void);
    /* Writes a message as the family's senders do, and addresses PACKET. Gives its length. */
    size_t (*compose)(uint8_t message[FUZZ_LONGEST], struct sn_packet *packet);
};

extern const struct family family_mlx5, family_mlx4, family_hns;
