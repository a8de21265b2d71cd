/* SPDX-License-Identifier: BSD-3-Clause */
/* The emulated hip08: what it says about itself, and what it grants a context. */
#include "emu/hns/hns.h"

#include <sys/mman.h>

#define HIP09 0x130

struct sn_hns tw_emu_hns_nic;

static void notify(enum sn_event event, void *owner)
{
    if (event == SN_EVENT_CQ_OVERRUN)
        tw_emu_event_raise(owner, IBV_EVENT_CQ_ERR);
    else
        ((struct tw_emu_qp *)owner)->state = IBV_QPS_ERR;
}

static struct sn_port *open_port(const struct sn_port_attr *attr, struct tw_error *error)
{
    if (sn_hns_open(&tw_emu_hns_nic, attr, error))
        return NULL;
    tw_emu_hns_nic.port.notify = notify;
    return &tw_emu_hns_nic.port;
}

static void release_context(struct tw_emu_context *base)
{
    const struct tw_emu_hns_context *context = (struct tw_emu_hns_context *)base;

    if (context->doorbell)
        munmap((char *)context->doorbell - TW_HNS_DOORBELL_OFFSET, TW_HNS_PAGE);
}

/* Extended inline sends and CQE inline, which a request may also name, are hip09's. */
static int get_context(struct tw_emu_command *command)
{
    struct tw_emu_hns_context *context = (struct tw_emu_hns_context *)command->context;
    struct hns_roce_ib_alloc_ucontext request;
    char *page = tw_emu_context_map(command->context, 0, TW_HNS_PAGE);

    if (!page)
        return errno;
    release_context(command->context);
    context->doorbell = (void *)(page + TW_HNS_DOORBELL_OFFSET);
    tw_emu_driver_read(command, &request, sizeof(request));
    context->rq_inline = request.config & TW_HNS_CONFIG_RQ_INLINE && tw_emu_has(TW_EMU_RQ_INLINE);

    const struct hns_roce_ib_alloc_ucontext_resp response = {
        .qp_tab_size = 1 << 20,
        .cqe_size = sizeof(struct tw_hns_cqe),
        .config = context->rq_inline ? TW_HNS_CONFIG_RQ_INLINE : 0,
    };

    tw_emu_driver_reply(command, &response, sizeof(response));
    return 0;
}

static void query_device(TW_UNUSED struct tw_emu_command *command,
                         struct ib_uverbs_ex_query_device_resp *response)
{
    struct ib_uverbs_query_device_resp *base = &response->base;

    base->fw_ver = UINT64_C(1) << 32 | 8 << 16;
    base->vendor_id = TW_HNS_PCI_VENDOR;
    base->vendor_part_id = 0xa222;
    base->hw_ver = tw_emu_has(TW_EMU_HIP08) ? TW_HNS_HIP08 : HIP09;
    base->max_qp_wr = TW_HNS_MAX_DEPTH;
    base->max_sge = TW_HNS_MAX_SGES;
    base->max_sge_rd = 1;
    base->max_cqe = TW_HNS_MAX_CQES;
    /* With no limits libhns would refuse an SRQ itself, and with EINVAL. max_srq stays 0. */
    base->max_srq_wr = TW_HNS_MAX_DEPTH;
    base->max_srq_sge = TW_HNS_MAX_SGES;
    base->atomic_cap = IBV_ATOMIC_HCA;
}

static void query_port(struct ib_uverbs_query_port_resp *response)
{
    response->max_msg_sz = SN_MAX_MESSAGE;
}

static void print_counters(FILE *line)
{
    fprintf(line, " received=%" PRIu64 " rq_inline=%" PRIu64, tw_emu_hns_nic.counters.received,
            tw_emu_hns_nic.counters.rq_inline);
}

const struct tw_emu_family tw_emu_hns = {
    .name = "hns",
    .context_size = sizeof(struct tw_emu_hns_context),
    .cq_size = sizeof(struct tw_emu_hns_cq),
    .qp_size = sizeof(struct tw_emu_hns_qp),
    .open_port = open_port,
    .get_context = get_context,
    .release_context = release_context,
    .query_device = query_device,
    .query_port = query_port,
    .create_cq = tw_emu_hns_create_cq,
    .create_qp = tw_emu_hns_create_qp,
    .modify_qp = tw_emu_hns_modify_qp,
    .poll = tw_emu_hns_poll,
    .print_counters = print_counters,
};
