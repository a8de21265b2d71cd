/* SPDX-License-Identifier: BSD-3-Clause */
/* Carries out an exchange, with a random mode for each send and each receive. */
#include "exchange.h"

#include <stdlib.h>

struct transfer {
    struct array array;
    const struct receive *receive; /* NULL for a send */
    MPI_Request request;
    MPI_Status status;
};

static void send_start(struct step *step, const struct message *message, struct transfer *transfer)
{
    /* The last of each table needs a posted receive, as do the blocking sends that may wait. */
    static typeof(MPI_Isend) *const immediate[] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
    static typeof(MPI_Isend) *const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init,
                                                    MPI_Rsend_init};
    static typeof(MPI_Send) *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    const size_t mode = random_below(&step->own, message->expected ? 4 : 3);
    const size_t form = random_below(&step->own, 4);
    const struct array array = array_create(message->shape, 1, &step->own, &step->own);

    *transfer = (struct transfer){.array = array, .request = MPI_REQUEST_NULL};
    if (form == 0 && (message->expected || blocking[mode] == MPI_Bsend)) {
        blocking[mode](array.memory, array.count, array.type, message->target, message->tag,
                       step->comm);
        return;
    }
    (form == 1 ? persistent : immediate)[mode](array.memory, array.count, array.type,
                                               message->target, message->tag, step->comm,
                                               &transfer->request);
    if (form == 1)
        MPI_Start(&transfer->request);
}

static void status_digest(struct step *step, const MPI_Status *status)
{
    int bytes;

    MPI_Get_count(status, MPI_BYTE, &bytes);
    step_digest_int(step, bytes);
    step_digest_int(step, status->MPI_SOURCE);
    step_digest_int(step, status->MPI_TAG);
}

static void receive_immediate(struct step *step, struct transfer *transfer)
{
    MPI_Irecv(transfer->array.memory, transfer->array.count, transfer->array.type,
              transfer->receive->source, transfer->receive->tag, step->comm, &transfer->request);
}

static void receive_persistent(struct step *step, struct transfer *transfer)
{
    MPI_Recv_init(transfer->array.memory, transfer->array.count, transfer->array.type,
                  transfer->receive->source, transfer->receive->tag, step->comm,
                  &transfer->request);
    MPI_Start(&transfer->request);
}

static void receive_blocking(struct step *step, struct transfer *transfer)
{
    MPI_Recv(transfer->array.memory, transfer->array.count, transfer->array.type,
             transfer->receive->source, transfer->receive->tag, step->comm, &transfer->status);
}

static void receive_probed(struct step *step, struct transfer *transfer)
{
    const struct receive *receive = transfer->receive;
    MPI_Status status;
    int found = random_below(&step->own, 2);

    if (found)
        MPI_Probe(receive->source, receive->tag, step->comm, &status);
    while (!found)
        MPI_Iprobe(receive->source, receive->tag, step->comm, &found, &status);
    status_digest(step, &status);
    receive_immediate(step, transfer);
}

static void receive_matched(struct step *step, struct transfer *transfer)
{
    const struct receive *receive = transfer->receive;
    const struct array *array = &transfer->array;
    MPI_Message message;
    MPI_Status status;
    int found = random_below(&step->own, 2);

    if (found)
        MPI_Mprobe(receive->source, receive->tag, step->comm, &message, &status);
    while (!found)
        MPI_Improbe(receive->source, receive->tag, step->comm, &found, &message, &status);
    status_digest(step, &status);
    if (random_below(&step->own, 2))
        MPI_Mrecv(array->memory, array->count, array->type, &message, &transfer->status);
    else
        MPI_Imrecv(array->memory, array->count, array->type, &message, &transfer->request);
}

static struct transfer receive_prepare(struct step *step, const struct receive *receive)
{
    struct shape shape = receive->message->shape;

    if (random_below(&step->own, 2))
        shape.length += 64 * random_below(&step->own, 20);
    return (struct transfer){.array = array_create(shape, 1, &step->own, &step->own),
                             .receive = receive,
                             .request = MPI_REQUEST_NULL};
}

/* Its message cannot have come: it has not been sent yet, or nobody sends its tag. */
static void receive_and_cancel(struct step *step, struct receive receive)
{
    struct transfer transfer;
    int cancelled;

    if (!receive.message->expected)
        receive.tag = UNSENT_TAG;
    transfer = receive_prepare(step, &receive);
    receive_immediate(step, &transfer);
    MPI_Cancel(&transfer.request);
    MPI_Wait(&transfer.request, &transfer.status);
    MPI_Test_cancelled(&transfer.status, &cancelled);
    step_digest_int(step, cancelled);
    array_finish(&transfer.array, step);
}

/* Starts the receives that come before the sends, or the others. Returns the next free transfer. */
static struct transfer *receives_start(struct step *step, const struct exchange *exchange,
                                       bool early, struct transfer *transfer)
{
    /* Only the first two return before their message is sent. */
    static void (*const modes[])(struct step *, struct transfer *) = {
        receive_immediate, receive_persistent, receive_blocking, receive_probed, receive_matched};

    for (size_t i = 0; i < MESSAGES; i++) {
        const struct receive *receive = &exchange->receives[i];

        if (receive->message->expected != early || !message_is_for_here(receive->message, step))
            continue;
        if (random_below(&step->own, 6) == 0)
            receive_and_cancel(step, *receive);
        *transfer = receive_prepare(step, receive);
        modes[random_below(&step->own, early ? 2 : COUNT_OF(modes))](step, transfer++);
    }
    return transfer;
}

static void transfer_finish(struct step *step, struct transfer *transfer)
{
    int done = transfer->request == MPI_REQUEST_NULL;
    const bool polls = random_below(&step->own, 2);

    if (!done && !polls)
        MPI_Wait(&transfer->request, &transfer->status);
    while (!done && polls)
        MPI_Test(&transfer->request, &done, &transfer->status);
    if (transfer->request != MPI_REQUEST_NULL)
        MPI_Request_free(&transfer->request);
    if (transfer->receive)
        status_digest(step, &transfer->status);
    array_finish(&transfer->array, step);
}

static void send_buffer_attach(const struct exchange *exchange)
{
    size_t bytes = 0;

    for (size_t i = 0; i < MESSAGES; i++) {
        const struct shape *shape = &exchange->messages[i].shape;

        bytes += shape->length * shape->element->extent + MPI_BSEND_OVERHEAD;
    }
    MPI_Buffer_attach(job_calloc(2, bytes), 2 * bytes);
}

static void send_buffer_detach(void)
{
    void *buffer;
    int bytes;

    MPI_Buffer_detach(&buffer, &bytes);
    free(buffer);
}

void messages_run(struct step *step)
{
    struct transfer transfers[2 * MESSAGES], *end;
    struct exchange exchange;

    exchange_plan(&exchange, step);
    send_buffer_attach(&exchange);
    end = receives_start(step, &exchange, true, transfers);
    MPI_Barrier(step->comm);
    for (size_t i = 0; i < MESSAGES; i++) {
        if (message_is_from_here(&exchange.messages[i], step))
            send_start(step, &exchange.messages[i], end++);
    }
    /* With this barrier the other messages are unexpected; without it they race their receives. */
    if (random_below(&step->plan, 2))
        MPI_Barrier(step->comm);
    end = receives_start(step, &exchange, false, end);
    for (struct transfer *transfer = transfers; transfer < end; transfer++)
        transfer_finish(step, transfer);
    send_buffer_detach();
}
