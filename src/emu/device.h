/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The emulated device of this process. One lock covers it and the software NIC below it.
 *
 * src/emu is the library that `tagwire emulate` preloads. It stands in for the kernel's RDMA
 * drivers and for the firmware: interpose.c catches libibverbs' system calls, command.c finds their
 * handlers, and each family's folder hands the queues to the software NIC. It may use src/softnic,
 * src/hw and src/base. It never uses src/device, whose calls it is there to judge.
 */
#pragma once

#include "base/compiler.h"
#include "emu/family.h"
#include "emu/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/uio.h>

/* For a function that hides the one in another library. */
#define EXPORT __attribute__((visibility("default")))

struct tw_emu_device {
    const struct tw_emu_family *family; /* NULL until the device file is first opened */
    struct tw_emu_settings settings;
    struct sn_memory memory;
    struct sn_port *port;
    uint16_t lid;
    pid_t pid;

    LIST_HEAD(, tw_emu_object) objects[TW_EMU_TYPES];
    struct tw_emu_object **handles;
    size_t handle_count;
    uint32_t lowest_free;
    size_t pinned_pages;

    const char *command_name;
    FILE *record; /* NULL without --record */
    struct {
        uint64_t commands;
        uint64_t refused;
        uint64_t events;
        uint64_t doorbells; /* checked by --strict */
        uint64_t leaked;
        unsigned dci_reads;
        unsigned removes_first;
    } counters;
};

extern struct tw_emu_device tw_emu;

static inline bool tw_emu_has(enum tw_emu_feature feature)
{
    return !(tw_emu.settings.without & 1u << feature);
}

static inline bool tw_emu_has_quirk(enum tw_emu_quirk quirk)
{
    return tw_emu.settings.with & 1u << quirk;
}

/* This thread has the lock, so its calls into the C library are the emulator's own. */
extern _Thread_local bool tw_emu_is_inside;

void tw_emu_lock(void);
void tw_emu_unlock(void);

/* Starts the device unless it has been. The caller has the lock. Returns 0 or an errno value. */
int tw_emu_device_start(void);

/* A descriptor with the text of the sysfs attribute at PATH, or -1 if that is an installed file. */
int tw_emu_sysfs_open(const char *path);

/* Opens the device file, and on first use the device. Returns 0 or an errno value. */
int tw_emu_device_open(int *fd);

int tw_emu_thread_start(void);
/* In the child of a fork, which has the lock but not the thread. */
void tw_emu_thread_forget(void);

/* Steps the NIC. The caller has the lock. True if there was work. */
bool tw_emu_device_step(void);

/* Steps the NIC in the calling thread, unless another has the lock. True if there was work. */
bool tw_emu_device_assist(void);

/* Writes "tagwire emulate: TEXT" to standard error as one line. */
void tw_emu_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

int tw_emu_record_open(struct tw_error *error);
/* For --record: a line of KIND, NAME, and each part that is not empty in hexadecimal. */
void tw_emu_record(const char *kind, const char *name, const struct iovec *parts, size_t count);

/* Evaluates to CODE. The reason is printed under --verbose. */
#define tw_emu_refuse(code, ...) (tw_emu_explain(__VA_ARGS__), (code))
void tw_emu_explain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for what the software NIC has refused. */
int tw_emu_refuse_for(const struct tw_error *error);

/* The same for a library call, whose caller does not have the lock. */
int tw_emu_refuse_call(const char *call, int code, const char *reason);

/* unmodelled.c: the same for a request that has no handler, and the reason for a type of QP. */
int tw_emu_refuse_verb(uint32_t number);
int tw_emu_refuse_method(uint16_t object, uint16_t method);
const char *tw_emu_qp_objection(unsigned type);

/* For --strict: prints the fault, and ends the process where hardware would hang it. */
_Noreturn void tw_emu_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For how long a doorbell has looked wrong. */
struct tw_emu_patience {
    uint64_t since;
    unsigned looks;
};

/* Call this at each look. True once IS_WRONG has held for too long to be a passing state. */
bool tw_emu_patience_ends(struct tw_emu_patience *patience, bool is_wrong);

/* Makes FD the object's, or closes it. Returns 0 or an errno value, errno itself if FD is -1. */
int tw_emu_file_adopt(struct tw_emu_object *object, int fd);
void tw_emu_file_forget(struct tw_emu_object *object);
struct tw_emu_object *tw_emu_file_find(int fd);

/* Needs no lock, so that every other descriptor passes at no cost and in signal handlers. */
bool tw_emu_file_is_ours(int fd);
