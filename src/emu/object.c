/* SPDX-License-Identifier: BSD-3-Clause */
/* What the kernel keeps for a process: objects with handles, each holding those it is built on. */
#include "emu/object.h"

#include "emu/device.h"

#include <assert.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/* Returns 0 if the table cannot grow. */
static uint32_t handle_take(void)
{
    uint32_t handle = tw_max(tw_emu.lowest_free, 1);

    while (handle < tw_emu.handle_count && tw_emu.handles[handle])
        handle++;
    if (handle >= tw_emu.handle_count) {
        const size_t count = 2 * (size_t)handle;
        struct tw_emu_object **handles = reallocarray(tw_emu.handles, count, sizeof(*handles));

        if (!handles)
            return 0;
        memset(handles + tw_emu.handle_count, 0, (count - tw_emu.handle_count) * sizeof(*handles));
        tw_emu.handles = handles;
        tw_emu.handle_count = count;
    }
    tw_emu.lowest_free = handle;
    return handle;
}

void *tw_emu_object_create(struct tw_emu_context *context, enum tw_emu_type type, size_t size)
{
    const uint32_t handle = handle_take();
    struct tw_emu_object *object =
        handle ? memalign(TW_CACHE_LINE, tw_align_up(size, TW_CACHE_LINE)) : NULL;

    if (!object)
        return NULL;
    memset(object, 0, size);
    *object = (struct tw_emu_object){.type = type, .handle = handle, .context = context, .fd = -1};
    tw_emu.handles[handle] = object;
    LIST_INSERT_HEAD(&tw_emu.objects[type], object, link);
    return object;
}

void *tw_emu_object_find(const struct tw_emu_context *context, enum tw_emu_type type,
                         uint64_t handle)
{
    struct tw_emu_object *object = handle < tw_emu.handle_count ? tw_emu.handles[handle] : NULL;

    return object && object->type == type && object->context == context ? object : NULL;
}

void *tw_emu_object_hold(struct tw_emu_object *holder, enum tw_emu_type type, uint64_t handle)
{
    struct tw_emu_object *object = tw_emu_object_find(holder->context, type, handle);
    unsigned slot = 0;

    if (!object)
        return NULL;
    while (holder->held[slot])
        slot++;
    assert(slot < TW_EMU_MAX_HELD - 1);
    holder->held[slot] = object;
    object->holders++;
    return object;
}

int tw_emu_object_destroy(struct tw_emu_object *object)
{
    if (object->holders)
        return tw_emu_refuse(EBUSY, "%u other objects use it", object->holders);
    if (object->release)
        object->release(object);
    tw_emu_file_forget(object);
    for (struct tw_emu_object **held = object->held; *held; held++) {
        if (--(*held)->holders == 0 && (*held)->orphan)
            tw_emu_object_destroy(*held);
    }
    tw_emu.pinned_pages -= object->pinned_pages;
    tw_emu.handles[object->handle] = NULL;
    tw_emu.lowest_free = tw_min(tw_emu.lowest_free, object->handle);
    LIST_REMOVE(object, link);
    free(object);
    return 0;
}

int tw_emu_handle_destroy(const struct tw_emu_context *context, enum tw_emu_type type,
                          uint64_t handle)
{
    struct tw_emu_object *object = tw_emu_object_find(context, type, handle);

    return object ? tw_emu_object_destroy(object) : tw_emu_refuse(EINVAL, "no such object");
}

int tw_emu_object_commit(struct tw_emu_object *object, int status)
{
    if (status)
        tw_emu_object_destroy(object);
    return status;
}

/* libmlx5 leaves some UARs to the kernel, and a channel is a file with a life of its own. */
static bool object_is_leak(const struct tw_emu_object *object)
{
    return object->type != TW_EMU_UAR && object->type != TW_EMU_CHANNEL &&
           object->type != TW_EMU_SUBSCRIPTION;
}

unsigned tw_emu_objects_destroy(const struct tw_emu_context *context)
{
    unsigned leaked = 0;

    for (bool again = true; again;) {
        again = false;
        for (size_t handle = tw_emu.handle_count; handle-- > 0;) {
            struct tw_emu_object *object = tw_emu.handles[handle];

            if (!object || object->context != context || object->holders)
                continue;
            leaked += object_is_leak(object);
            tw_emu_object_destroy(object);
            again = true;
        }
    }
    return leaked;
}

void *tw_emu_object_first(enum tw_emu_type type)
{
    return LIST_FIRST(&tw_emu.objects[type]);
}

void *tw_emu_object_next(const void *object)
{
    return LIST_NEXT((const struct tw_emu_object *)object, link);
}
