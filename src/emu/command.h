/* SPDX-License-Identifier: BSD-3-Clause */
/* A request to the kernel, out of its write() or ioctl() wrapping. Handlers return an errno. */
#pragma once

#include "emu/object.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

/* A command of the write() interface. */
struct tw_emu_command {
    struct tw_emu_context *context;
    const void *in; /* the core request, padded with zeros */
    size_t in_size;
    void *out; /* the core response, zeroed; as much goes back as the caller has room for */
    size_t out_size;
    const void *driver_in;
    size_t driver_in_size;
    void *driver_out;
    size_t driver_out_size;
};

struct tw_emu_verb {
    uint32_t number;
    const char *name;
    size_t in_size; /* of the core parts; for an extended command, the least that is accepted */
    size_t out_size;
    int (*execute)(struct tw_emu_command *command);
    bool tears_down; /* it destroys an object, so --fail does not count it */
};

/* The first two members of a tw_emu_verb. */
#define TW_EMU_VERB(name)    IB_USER_VERBS_CMD_##name, #name
#define TW_EMU_EX_VERB(name) IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name, #name

/* The driver's parts differ in length between library versions: these pad and cut to fit. */
void tw_emu_driver_read(const struct tw_emu_command *command, void *request, size_t size);
void tw_emu_driver_reply(const struct tw_emu_command *command, const void *response, size_t size);

/* A method of the ioctl() interface. */
struct tw_emu_call {
    struct tw_emu_context *context;
    struct ib_uverbs_ioctl_hdr *header;
};

struct tw_emu_method {
    uint16_t object_id;
    uint16_t method_id;
    const char *name;
    int (*execute)(struct tw_emu_call *call);
    bool tears_down;
};

/* An absent attribute reads as 0, or as NULL with a size of 0, and ignores what is written. */
bool tw_emu_call_has(const struct tw_emu_call *call, uint16_t id);
uint64_t tw_emu_call_value(const struct tw_emu_call *call, uint16_t id);
const void *tw_emu_call_input(const struct tw_emu_call *call, uint16_t id, size_t *size);
void *tw_emu_call_output(const struct tw_emu_call *call, uint16_t id, size_t *size);
void tw_emu_call_reply(const struct tw_emu_call *call, uint16_t id, const void *data, size_t size);
void tw_emu_call_reply_handle(const struct tw_emu_call *call, uint16_t id, uint64_t handle);

int tw_emu_write(struct tw_emu_context *context, const void *buffer, size_t size);
int tw_emu_ioctl(struct tw_emu_context *context, struct ib_uverbs_ioctl_hdr *header);

/* What every family has. Each table ends with an empty entry. */
extern const struct tw_emu_verb tw_emu_context_verbs[];
extern const struct tw_emu_verb tw_emu_domain_verbs[];
extern const struct tw_emu_verb tw_emu_cq_verbs[];
extern const struct tw_emu_verb tw_emu_srq_verbs[];
extern const struct tw_emu_verb tw_emu_qp_verbs[];
extern const struct tw_emu_method tw_emu_context_methods[];
