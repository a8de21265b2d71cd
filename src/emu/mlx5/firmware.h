/* SPDX-License-Identifier: BSD-3-Clause */
/* The firmware commands that DEVX passes through. Handlers return an errno value. */
#pragma once

#include "emu/mlx5/mailbox.h"
#include "emu/mlx5/mlx5.h"

#define TW_EMU_MLX5_EQN 7

/* A range that the firmware may use for rings and doorbell records. */
struct tw_emu_umem {
    struct tw_emu_object object;
    uint64_t address;
    uint64_t length;
};

struct tw_emu_mailbox {
    const uint8_t *in; /* both as long as the command's entry in the table says, at least */
    uint8_t *out;      /* zeroed */
    /* What the command is aimed at. One that creates finds it new, and zeroed. */
    struct tw_emu_object *object;
};

static inline uint64_t tw_emu_get(const struct tw_emu_mailbox *mailbox, struct tw_emu_field field)
{
    return tw_emu_field_get(mailbox->in, field);
}

/* The firmware's refusal: its status goes into the response, and the call fails with EREMOTEIO. */
#define tw_emu_reject(mailbox, status, ...)                                                        \
    (tw_emu_field_set((mailbox)->out, MB_STATUS, status), tw_emu_refuse(EREMOTEIO, __VA_ARGS__))

/* devx.c */
int tw_emu_devx_check(const struct tw_emu_call *call);
struct tw_emu_object *tw_emu_devx_find(const struct tw_emu_call *call, uint16_t attribute);
/* Holds a umem for the mailbox's object. NULL unless it has SIZE bytes at an aligned OFFSET. */
void *tw_emu_devx_hold_memory(const struct tw_emu_mailbox *mailbox, uint64_t umem_id,
                              uint64_t offset, size_t size);

/* devx_caps.c */
int tw_emu_devx_query_caps(struct tw_emu_mailbox *mailbox);
int tw_emu_devx_query_lag(struct tw_emu_mailbox *mailbox);

/* devx_queues.c */
int tw_emu_devx_create_cq(struct tw_emu_mailbox *mailbox);
int tw_emu_devx_create_rmp(struct tw_emu_mailbox *mailbox);
int tw_emu_devx_create_xrq(struct tw_emu_mailbox *mailbox);
int tw_emu_devx_set_dc_parameters(struct tw_emu_mailbox *mailbox);

/* devx_qp.c */
int tw_emu_devx_check_pkey(struct tw_emu_mailbox *mailbox, struct tw_emu_field index);
int tw_emu_devx_create_qp(struct tw_emu_mailbox *mailbox);
int tw_emu_devx_modify_qp(struct tw_emu_mailbox *mailbox);
int tw_emu_devx_query_qp(struct tw_emu_mailbox *mailbox);
int tw_emu_devx_create_dct(struct tw_emu_mailbox *mailbox);
int tw_emu_devx_drain_dct(struct tw_emu_mailbox *mailbox);
