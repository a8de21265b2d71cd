/* SPDX-License-Identifier: BSD-3-Clause */
/* What the kernel keeps for a process: objects with handles, each holding those it is built on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

enum tw_emu_type {
    TW_EMU_CONTEXT,
    TW_EMU_CHANNEL,
    TW_EMU_PD,
    TW_EMU_MR,
    TW_EMU_AH,
    TW_EMU_CQ,
    TW_EMU_SRQ,
    TW_EMU_QP,
    TW_EMU_UAR,
    TW_EMU_UMEM,
    TW_EMU_SUBSCRIPTION,
    TW_EMU_WQ,
    TW_EMU_TABLE,
    TW_EMU_FLOW,
    TW_EMU_TYPES,
};

#define TW_EMU_MAX_HELD 8

/* The first member of every object. */
struct tw_emu_object {
    enum tw_emu_type type;
    uint32_t handle; /* never 0, and unique in the process: it serves as the device's number too */
    struct tw_emu_context *context;
    LIST_ENTRY(tw_emu_object) link;
    /* Undoes a creation that succeeded, so it is set last. */
    void (*release)(struct tw_emu_object *object);
    unsigned holders;
    struct tw_emu_object *held[TW_EMU_MAX_HELD];
    size_t pinned_pages;
    uint64_t user_handle; /* names the object in its events */
    uint32_t events;      /* asynchronous ones, sent so far */
    int fd;               /* the program's descriptor for a context or a channel, or -1 */
    uint64_t inode;       /* of that file */
    bool is_devx;         /* made by a firmware command, unknown to the verbs */
    bool orphan;          /* the program has let it go, so it is destroyed with its last holder */
};

/* Returns SIZE zeroed bytes that start with the object, or NULL. */
void *tw_emu_object_create(struct tw_emu_context *context, enum tw_emu_type type, size_t size);

/* NULL unless the context has an object of this type and handle. */
void *tw_emu_object_find(const struct tw_emu_context *context, enum tw_emu_type type,
                         uint64_t handle);

/* As tw_emu_object_find in HOLDER's context; what is found cannot be destroyed before HOLDER. */
void *tw_emu_object_hold(struct tw_emu_object *holder, enum tw_emu_type type, uint64_t handle);

/* Returns 0, or EBUSY while the object is held. */
int tw_emu_object_destroy(struct tw_emu_object *object);

/* The same by its handle, with EINVAL if there is no such object. */
int tw_emu_handle_destroy(const struct tw_emu_context *context, enum tw_emu_type type,
                          uint64_t handle);

/* Ends a creation: destroys the object unless STATUS is 0, and returns STATUS. */
int tw_emu_object_commit(struct tw_emu_object *object, int status);

/* Destroys a context's objects, and returns how many of them the program has leaked. */
unsigned tw_emu_objects_destroy(const struct tw_emu_context *context);

/* The process's objects of one type, newest first. Both return NULL at the end. */
void *tw_emu_object_first(enum tw_emu_type type);
void *tw_emu_object_next(const void *object);

/* For --memlock: the calling thread loses CAP_IPC_LOCK, and so sees that the limit applies. */
void tw_emu_drop_lock_privilege(void);

/* Faults the range in and charges it to the object. Returns 0, EINVAL, EFAULT or ENOMEM. */
int tw_emu_object_pin(struct tw_emu_object *object, uint64_t address, uint64_t length,
                      bool writable);

/* The same check without the charge, for doorbell records, which share their pages. */
int tw_emu_memory_check(uint64_t address, uint64_t length, bool writable);

/* Whether the child of a fork would get the page at ADDRESS. */
bool tw_emu_memory_is_inherited(uint64_t address);

static inline void *tw_emu_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address;
}
