/* SPDX-License-Identifier: BSD-3-Clause */
/* The verbs objects, and the driver's share of each command, which a NIC family supplies. */
#pragma once

#include "emu/command.h"
#include "emu/events.h"
#include "softnic/port.h"

#include <stdio.h>

#define TW_EMU_PORT          1
#define TW_EMU_TRAFFIC_CLASS 96 /* the lossless one, for --with lossless-class */
#define TW_EMU_MAX_READS     16
#define TW_EMU_MAX_QPS       (SN_MAX_QPS - 2)

/* The device file is sparse memory, which is known by this odd size. Its mappings are plain. */
#define TW_EMU_FILE_SIZE (INT64_C(65521) << 16)

struct tw_emu_context {
    struct tw_emu_object object;
    struct tw_emu_channel *async; /* NULL before GET_CONTEXT */
    bool injected;
};

struct tw_emu_cq {
    struct tw_emu_object object;
    struct tw_emu_channel *channel;
    uint32_t completion_events;
};

struct tw_emu_srq {
    struct tw_emu_object object;
    struct tw_emu_object *pd;
    struct tw_emu_cq *cq; /* with tag matching */
    uint32_t max_wr;
    uint32_t max_sge;
    uint32_t limit;
};

/* The attributes that a change of state needs and allows, IBV_QP_STATE aside. */
struct tw_emu_transition {
    enum ibv_qp_state from; /* IBV_QPS_UNKNOWN: any */
    enum ibv_qp_state to;   /* IBV_QPS_UNKNOWN ends a table */
    uint32_t required;
    uint32_t optional;
};

struct tw_emu_qp {
    struct tw_emu_object object;
    struct tw_emu_object *pd;
    struct tw_emu_cq *send_cq;
    struct tw_emu_cq *recv_cq;
    struct tw_emu_srq *srq;
    uint32_t number;
    enum ibv_qp_state state; /* a family's poll sets IBV_QPS_ERR when the NIC has */
    const struct tw_emu_transition *transitions; /* preset for RC, UD and raw packet QPs */
    struct ib_uverbs_query_qp_resp attributes;   /* the capacities, and all that has been set */
};

/*
 * A family's objects start with the ones above and have the sizes given here. A create function
 * finds the common part filled in, and ends by setting object.release. Where an optional function
 * is missing, its command is refused.
 */
struct tw_emu_family {
    const char *name;
    size_t context_size;
    size_t cq_size;
    size_t srq_size;
    size_t qp_size;

    /* Once in a process: the port stays until it ends. NULL on failure. */
    struct sn_port *(*open_port)(const struct sn_port_attr *attr, struct tw_error *error);
    int (*get_context)(struct tw_emu_command *command);
    void (*release_context)(struct tw_emu_context *context); /* optional */
    /* Both amend a response that holds what all families have in common. */
    void (*query_device)(struct tw_emu_command *command,
                         struct ib_uverbs_ex_query_device_resp *response);
    void (*query_port)(struct ib_uverbs_query_port_resp *response);
    /* Optional, for a port whose GID is not the one that tw_emu_port_gid would make. */
    void (*port_gid)(uint8_t gid[16]);
    /* Optional. */
    int (*create_ah)(struct tw_emu_command *command, const struct ib_uverbs_ah_attr *address);
    /* May change request->cqe, which goes into the response. */
    int (*create_cq)(struct tw_emu_command *command, struct tw_emu_cq *cq,
                     struct ib_uverbs_ex_create_cq *request);
    /* Optional. */
    int (*create_srq)(struct tw_emu_command *command, struct tw_emu_srq *srq,
                      const struct ib_uverbs_create_xsrq *request);
    /* Sets qp->number, and may change the capacities in qp->attributes. */
    int (*create_qp)(struct tw_emu_command *command, struct tw_emu_qp *qp,
                     const struct ib_uverbs_ex_create_qp *request);
    /* The transition is a legal one, and request->qp_state is always set. */
    int (*modify_qp)(struct tw_emu_command *command, struct tw_emu_qp *qp,
                     const struct ib_uverbs_modify_qp *request);

    const struct tw_emu_verb *verbs;     /* optional; these come before the common ones */
    const struct tw_emu_method *methods; /* optional */

    /* Looks at doorbells and hands new work to the NIC. True if there was any. */
    bool (*poll)(void);
    /* Optional: comes after each step of the NIC. */
    void (*finish_step)(void);
    /* Optional: appends " name=value" pairs to the line of --stats. */
    void (*print_counters)(FILE *line);
};

extern const struct tw_emu_family tw_emu_mlx5;
extern const struct tw_emu_family tw_emu_mlx4;
extern const struct tw_emu_family tw_emu_hns;

/* Our own view of pages that the provider maps from the device file. NULL on failure. */
void *tw_emu_context_map(const struct tw_emu_context *context, uint64_t offset, size_t size);

/* Sends a completion event, if the CQ has a channel. */
void tw_emu_cq_notify(struct tw_emu_cq *cq);

/* The port's GID ends with its LID, so that either one leads to the process. */
void tw_emu_port_gid(uint8_t gid[16]);
bool tw_emu_port_is_ethernet(void);
unsigned tw_emu_port_pkeys(void);

/* Why no queue can work with the P_Key at INDEX, or NULL. */
const char *tw_emu_pkey_objection(unsigned index);

/* The kernel's checks of access flags, and of an address. Both return 0 or an errno value. */
int tw_emu_access_check(uint32_t access);
int tw_emu_address_check(uint8_t port, bool is_global, uint8_t gid_index);

static inline bool tw_emu_is_mtu(unsigned value)
{
    return value >= IBV_MTU_256 && value <= IBV_MTU_4096;
}
