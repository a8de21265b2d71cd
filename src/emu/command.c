/* SPDX-License-Identifier: BSD-3-Clause */
/* Unwraps write() and ioctl() requests, and hands them to their handlers. */
#include "emu/command.h"

#include "emu/device.h"

#include <string.h>

#define MAX_REQUEST  4096
#define MAX_RESPONSE 512

static void copy_padded(void *to, size_t to_size, const void *from, size_t from_size)
{
    if (to_size)
        memset(to, 0, to_size);
    if (to_size && from_size)
        memcpy(to, from, tw_min(to_size, from_size));
}

void tw_emu_driver_read(const struct tw_emu_command *command, void *request, size_t size)
{
    copy_padded(request, size, command->driver_in, command->driver_in_size);
}

void tw_emu_driver_reply(const struct tw_emu_command *command, const void *response, size_t size)
{
    copy_padded(command->driver_out, command->driver_out_size, response, size);
}

static struct ib_uverbs_attr *call_attribute(const struct tw_emu_call *call, uint16_t id)
{
    for (unsigned i = 0; i < call->header->num_attrs; i++) {
        if (call->header->attrs[i].attr_id == id)
            return &call->header->attrs[i];
    }
    return NULL;
}

bool tw_emu_call_has(const struct tw_emu_call *call, uint16_t id)
{
    return call_attribute(call, id) != NULL;
}

uint64_t tw_emu_call_value(const struct tw_emu_call *call, uint16_t id)
{
    const struct ib_uverbs_attr *attribute = call_attribute(call, id);

    if (!attribute)
        return 0;
    return attribute->len == sizeof(uint32_t) ? (uint32_t)attribute->data : attribute->data;
}

const void *tw_emu_call_input(const struct tw_emu_call *call, uint16_t id, size_t *size)
{
    const struct ib_uverbs_attr *attribute = call_attribute(call, id);

    *size = attribute ? attribute->len : 0;
    if (!attribute)
        return NULL;
    return *size <= sizeof(attribute->data) ? &attribute->data : tw_emu_pointer(attribute->data);
}

void *tw_emu_call_output(const struct tw_emu_call *call, uint16_t id, size_t *size)
{
    struct ib_uverbs_attr *attribute = call_attribute(call, id);

    *size = attribute ? attribute->len : 0;
    if (!attribute)
        return NULL;
    attribute->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
    return tw_emu_pointer(attribute->data);
}

void tw_emu_call_reply(const struct tw_emu_call *call, uint16_t id, const void *data, size_t size)
{
    size_t room;
    void *output = tw_emu_call_output(call, id, &room);

    copy_padded(output, room, data, size);
}

void tw_emu_call_reply_handle(const struct tw_emu_call *call, uint16_t id, uint64_t handle)
{
    struct ib_uverbs_attr *attribute = call_attribute(call, id);

    if (attribute)
        attribute->data = handle;
}

/* Counts a command, and returns EIO if it is the one that --fail names. */
static int command_admit(const char *name, bool tears_down)
{
    tw_emu_device_step(); /* a real NIC has seen every doorbell that came before the command */
    tw_emu.command_name = name;
    if (tears_down || ++tw_emu.counters.commands != tw_emu.settings.fail)
        return 0;
    tw_emu_print("failing set-up command %u, %s", tw_emu.settings.fail, name);
    return EIO;
}

static const struct tw_emu_verb *verb_find(uint32_t number)
{
    const struct tw_emu_verb *const tables[] = {
        tw_emu.family->verbs, tw_emu_context_verbs, tw_emu_domain_verbs,
        tw_emu_cq_verbs,      tw_emu_srq_verbs,     tw_emu_qp_verbs,
    };

    for (size_t i = 0; i < TW_COUNT(tables); i++) {
        for (const struct tw_emu_verb *verb = tables[i]; verb && verb->execute; verb++) {
            if (verb->number == number)
                return verb;
        }
    }
    return NULL;
}

static int verb_execute(uint32_t number, struct tw_emu_command *command)
{
    const struct tw_emu_verb *verb = verb_find(number);
    uint64_t in[MAX_REQUEST / 8];
    uint64_t out[MAX_RESPONSE / 8] = {0};
    void *response = command->out;

    if (!verb)
        return tw_emu_refuse_verb(number);
    /* libibverbs looks for this answer to learn that commands may come by ioctl. */
    if (command->in_size < verb->in_size || command->out_size < verb->out_size)
        return ENOSPC;
    if (command->in_size > sizeof(in) || (command->out_size && !response))
        return tw_emu_refuse(EINVAL, "%s is malformed", verb->name);
    if (!command->context->async && number != IB_USER_VERBS_CMD_GET_CONTEXT)
        return tw_emu_refuse(EINVAL, "%s comes before GET_CONTEXT", verb->name);

    int status = command_admit(verb->name, verb->tears_down);

    if (status)
        return status;
    tw_emu_record(number & IB_USER_VERBS_CMD_FLAG_EXTENDED ? "extended" : "verb", verb->name,
                  (struct iovec[]){{(void *)command->in, command->in_size},
                                   {(void *)command->driver_in, command->driver_in_size}},
                  2);
    copy_padded(in, sizeof(in), command->in, command->in_size);
    tw_emu_driver_reply(command, NULL, 0);
    command->in = in;
    command->out = out;
    status = verb->execute(command);
    if (!status)
        copy_padded(response, command->out_size, out, sizeof(out));
    return status;
}

/* The header gives only total lengths: the table says where the driver's parts begin. */
static int write_legacy(struct tw_emu_command *command, const struct ib_uverbs_cmd_hdr *head,
                        size_t size)
{
    const struct tw_emu_verb *verb = verb_find(head->command);
    const size_t in_size = size - sizeof(*head);
    const size_t out_size = (size_t)head->out_words * 4;

    if ((size_t)head->in_words * 4 != size)
        return tw_emu_refuse(EINVAL, "the header's length is not the write's");
    if (verb && in_size >= verb->in_size && out_size >= verb->out_size) {
        command->in = head + 1;
        command->in_size = verb->in_size;
        command->driver_in = (const char *)command->in + verb->in_size;
        command->driver_in_size = in_size - verb->in_size;
        if (verb->out_size) {
            memcpy(&command->out, command->in, sizeof(command->out));
            command->out_size = verb->out_size;
            command->driver_out = (char *)command->out + verb->out_size;
            command->driver_out_size = out_size - verb->out_size;
        }
    }
    return verb_execute(head->command, command);
}

static int write_extended(struct tw_emu_command *command, const struct ib_uverbs_cmd_hdr *head,
                          size_t size)
{
    const struct ib_uverbs_ex_cmd_hdr *more = (const void *)(head + 1);
    const size_t headers = sizeof(*head) + sizeof(*more);

    if (size < headers || size != headers + ((size_t)head->in_words + more->provider_in_words) * 8)
        return tw_emu_refuse(EINVAL, "the header's length is not the write's");
    command->in = more + 1;
    command->in_size = (size_t)head->in_words * 8;
    command->driver_in = (const char *)command->in + command->in_size;
    command->driver_in_size = (size_t)more->provider_in_words * 8;
    if (more->response) {
        command->out = tw_emu_pointer(more->response);
        command->out_size = (size_t)head->out_words * 8;
        command->driver_out = (char *)command->out + command->out_size;
        command->driver_out_size = (size_t)more->provider_out_words * 8;
    }
    return verb_execute(head->command, command);
}

int tw_emu_write(struct tw_emu_context *context, const void *buffer, size_t size)
{
    const struct ib_uverbs_cmd_hdr *head = buffer;
    struct tw_emu_command command = {.context = context};

    tw_emu.command_name = "write";
    if (size < sizeof(*head))
        return tw_emu_refuse(EINVAL, "%zu bytes are no command", size);
    if (head->command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
        return write_extended(&command, head, size);
    return write_legacy(&command, head, size);
}

static int invoke_write(const struct tw_emu_call *call)
{
    struct tw_emu_command command = {.context = call->context};

    command.in = tw_emu_call_input(call, UVERBS_ATTR_CORE_IN, &command.in_size);
    command.out = tw_emu_call_output(call, UVERBS_ATTR_CORE_OUT, &command.out_size);
    command.driver_in = tw_emu_call_input(call, UVERBS_ATTR_UHW_IN, &command.driver_in_size);
    command.driver_out = tw_emu_call_output(call, UVERBS_ATTR_UHW_OUT, &command.driver_out_size);
    return verb_execute(tw_emu_call_value(call, UVERBS_ATTR_WRITE_CMD), &command);
}

int tw_emu_ioctl(struct tw_emu_context *context, struct ib_uverbs_ioctl_hdr *header)
{
    const struct tw_emu_method *const tables[] = {tw_emu.family->methods, tw_emu_context_methods};
    struct tw_emu_call call = {context, header};

    tw_emu.command_name = "ioctl";
    if (header->length != sizeof(*header) + header->num_attrs * sizeof(header->attrs[0]))
        return tw_emu_refuse(EINVAL, "the header's length does not fit its attributes");
    if (header->object_id == UVERBS_OBJECT_DEVICE &&
        header->method_id == UVERBS_METHOD_INVOKE_WRITE)
        return invoke_write(&call);

    for (size_t i = 0; i < TW_COUNT(tables); i++) {
        for (const struct tw_emu_method *method = tables[i]; method && method->execute; method++) {
            if (method->object_id != header->object_id || method->method_id != header->method_id)
                continue;
            if (!context->async)
                return tw_emu_refuse(EINVAL, "%s comes before GET_CONTEXT", method->name);

            const int status = command_admit(method->name, method->tears_down);

            tw_emu_record(
                "method", method->name,
                &(struct iovec){header->attrs, header->num_attrs * sizeof(*header->attrs)}, 1);
            return status ? status : method->execute(&call);
        }
    }
    return tw_emu_refuse_method(header->object_id, header->method_id);
}
