/* SPDX-License-Identifier: BSD-3-Clause */
/* The workloads that keep many messages in flight to rank 0: streams and deep queues. */
#include "cli/bench/mpi_part.h"

static int source_of(const struct tw_bench_part *part, int sender)
{
    return part->workload->any_source ? MPI_ANY_SOURCE : sender;
}

static void slot_send(struct tw_bench_part *part, int slot, int tag)
{
    MPI_Isend(tw_bench_part_write(part, slot), part->length, MPI_BYTE, 0, tag, MPI_COMM_WORLD,
              &part->requests[slot]);
}

static void slot_post(struct tw_bench_part *part, int slot, int sender, int tag)
{
    MPI_Irecv(tw_bench_part_landing(part, slot), part->length, MPI_BYTE, source_of(part, sender),
              tag, MPI_COMM_WORLD, &part->requests[slot]);
}

static void sends_wait(struct tw_bench_part *part)
{
    MPI_Waitall(part->slots, part->requests, MPI_STATUSES_IGNORE);
}

static void receives_wait(struct tw_bench_part *part)
{
    MPI_Waitall(part->slots * part->senders, part->requests, MPI_STATUSES_IGNORE);
    for (int sender = 1, at = 0; sender <= part->senders; sender++) {
        for (int slot = 0; slot < part->slots; slot++)
            tw_bench_part_read(part, tw_bench_part_landing(part, at++), slot, sender);
    }
}

/* One batch of nonblocking sends from each sender, acknowledged once it has been read. */
static void stream(struct tw_bench_part *part)
{
    if (part->rank == 0) {
        for (int sender = 1, at = 0; sender <= part->senders; sender++) {
            for (int slot = 0; slot < part->slots; slot++)
                slot_post(part, at++, sender, part->tag);
        }
        receives_wait(part);
        for (int sender = 1; sender <= part->senders; sender++)
            tw_bench_signal_send(sender);
    } else {
        for (int slot = 0; slot < part->slots; slot++)
            slot_send(part, slot, part->tag);
        sends_wait(part);
        tw_bench_signal_wait(0);
    }
}

static void take_by_iprobe(struct tw_bench_part *part, int slot, int tag)
{
    MPI_Status status;

    for (int found = 0; !found;)
        MPI_Iprobe(source_of(part, 1), tag, MPI_COMM_WORLD, &found, &status);
    MPI_Recv(part->out, part->length, MPI_BYTE, status.MPI_SOURCE, tag, MPI_COMM_WORLD, &status);
    tw_bench_part_read(part, part->out, slot, 1);
}

static void take_by_mprobe(struct tw_bench_part *part, int slot, int tag)
{
    MPI_Message message;

    MPI_Mprobe(source_of(part, 1), tag, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(part->out, part->length, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    tw_bench_part_read(part, part->out, slot, 1);
}

/*
 * The receives are posted in order, each with a tag of its own, and their messages come shuffled.
 * With a probe, each is preceded by a message that passes the whole queue and matches nothing.
 */
static void posted(struct tw_bench_part *part)
{
    const int first_tag = part->tag + 1;

    if (part->rank == 0) {
        for (int slot = 0; slot < part->slots; slot++)
            slot_post(part, slot, 1, first_tag + slot);
        tw_bench_signal_send(1);
        for (int n = 0; part->workload->take && n < part->slots; n++)
            part->workload->take(part, part->shuffled[n], part->tag);
        receives_wait(part);
    } else {
        tw_bench_signal_wait(0);
        for (int n = 0; n < part->slots; n++) {
            const int slot = part->shuffled[n];

            if (part->workload->take)
                MPI_Send(tw_bench_part_write(part, slot), part->length, MPI_BYTE, 0, part->tag,
                         MPI_COMM_WORLD);
            slot_send(part, slot, first_tag + slot);
        }
        sends_wait(part);
    }
}

/* The messages come in order, and are then received, or probed for, in a shuffled order. */
static void unexpected(struct tw_bench_part *part)
{
    if (part->rank == 0) {
        tw_bench_signal_send(1);
        tw_bench_signal_wait(1);
        for (int n = 0; n < part->slots; n++) {
            const int slot = part->shuffled[n];

            if (part->workload->take)
                part->workload->take(part, slot, part->tag + slot);
            else
                slot_post(part, slot, 1, part->tag + slot);
        }
        if (!part->workload->take)
            receives_wait(part);
    } else {
        tw_bench_signal_wait(0);
        for (int slot = 0; slot < part->slots; slot++)
            slot_send(part, slot, part->tag + slot);
        tw_bench_signal_send(0);
        sends_wait(part);
    }
}

#define QUEUES(name, iterate, messages, probe)                                                     \
    {name "-exact", iterate, messages, TW_BENCH_QUEUE, .take = (probe)},                           \
    {                                                                                              \
        name "-wildcard", iterate, messages, TW_BENCH_QUEUE, .take = (probe), .any_source = true   \
    }

const struct tw_bench_mpi_workload tw_bench_queues[] = {
    {"stream", stream, 1, .shape = TW_BENCH_BATCH},
    {"many-to-one", stream, 1, .shape = TW_BENCH_FAN_IN},
    QUEUES("posted", posted, 1, NULL),
    QUEUES("unexpected", unexpected, 1, NULL),
    QUEUES("iprobe-posted", posted, 2, take_by_iprobe),
    QUEUES("iprobe-unexpected", unexpected, 1, take_by_iprobe),
    QUEUES("mprobe-posted", posted, 2, take_by_mprobe),
    QUEUES("mprobe-unexpected", unexpected, 1, take_by_mprobe),
    {0},
};
