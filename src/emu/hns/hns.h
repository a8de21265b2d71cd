/* SPDX-License-Identifier: BSD-3-Clause */
/* The objects of the emulated hip08. */
#pragma once

#include "emu/device.h"
#include "hw/hns/abi.h"
#include "softnic/hns/hns.h"

struct tw_emu_hns_context {
    struct tw_emu_context base;
    bool rq_inline;
    const _Atomic __le64 *doorbell;
    __le64 last_doorbell;
    uint64_t doorbells; /* changes seen */
};

enum tw_emu_hns_arming {
    TW_EMU_HNS_UNARMED,
    TW_EMU_HNS_ARMED_SOLICITED,
    TW_EMU_HNS_ARMED,
};

struct tw_emu_hns_cq {
    struct tw_emu_cq base;
    struct sn_hns_cq model;
    enum tw_emu_hns_arming arming;
    uint64_t doorbells;      /* the context's, as of the last event */
    uint64_t unpolled_since; /* when the oldest waiting CQE was first seen, */
    uint32_t oldest;         /* and its number */
};

struct tw_emu_hns_qp {
    struct tw_emu_qp base;
    struct sn_hns_qp model;
};

extern struct sn_hns tw_emu_hns_nic;

static inline struct tw_emu_hns_context *tw_emu_hns_context_of(const struct tw_emu_object *object)
{
    return (struct tw_emu_hns_context *)object->context;
}

/* queues.c */
int tw_emu_hns_create_cq(struct tw_emu_command *command, struct tw_emu_cq *base,
                         struct ib_uverbs_ex_create_cq *request);
int tw_emu_hns_create_qp(struct tw_emu_command *command, struct tw_emu_qp *base,
                         const struct ib_uverbs_ex_create_qp *request);
int tw_emu_hns_modify_qp(struct tw_emu_command *command, struct tw_emu_qp *base,
                         const struct ib_uverbs_modify_qp *request);

/* poll.c */
bool tw_emu_hns_poll(void);
