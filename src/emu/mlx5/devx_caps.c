/* SPDX-License-Identifier: BSD-3-Clause */
/* The firmware's capability pages. What is not set here is not modelled. */
#include "emu/mlx5/firmware.h"

static void caps_general(uint8_t *out)
{
    const bool has_dc = tw_emu_has(TW_EMU_DC);
    const bool has_tm = tw_emu_has(TW_EMU_TM);
    const unsigned log_reads = __builtin_ctz(TW_EMU_MAX_READS);
    const struct {
        struct tw_emu_field field;
        unsigned value;
    } caps[] = {
        {MB_CAP_LOG_MAX_SRQ_SZ, TW_EMU_MLX5_LOG_MAX_WQES},
        {MB_CAP_LOG_MAX_QP_SZ, TW_EMU_MLX5_LOG_MAX_WQES},
        {MB_CAP_LOG_MAX_QP, __builtin_ctz(SN_MAX_QPS)},
        {MB_CAP_LOG_MAX_CQ_SZ, TW_EMU_MLX5_LOG_MAX_CQES},
        {MB_CAP_LOG_MAX_RA_REQ_DC, log_reads},
        {MB_CAP_LOG_MAX_RA_RES_DC, log_reads},
        {MB_CAP_LOG_MAX_RA_REQ_QP, log_reads},
        {MB_CAP_LOG_MAX_RA_RES_QP, log_reads},
        {MB_CAP_PORT_TYPE, tw_emu_port_is_ethernet()},
        {MB_CAP_NUM_PORTS, 1},
        {MB_CAP_LOG_MAX_MSG, 30},
        {MB_CAP_CQE_VERSION, 1},
        {MB_CAP_COMPACT_AV, tw_emu_has(TW_EMU_COMPACT_AV)},
        {MB_CAP_NO_UMR_ATOMICS, 1},
        {MB_CAP_DCT, has_dc},
        {MB_CAP_ROCE, tw_emu_port_is_ethernet()},
        {MB_CAP_ATOMIC, 1},
        {MB_CAP_UD, 1},
        {MB_CAP_RC, 1},
        {MB_CAP_BLUEFLAME, tw_emu_has(TW_EMU_BLUEFLAME)},
        {MB_CAP_LOG_BF_REG_SIZE, TW_EMU_MLX5_LOG_REGISTER_SIZE},
        {MB_CAP_LOG_MAX_RMP, 16},
        {MB_CAP_OUT_OF_ORDER_RW_DC, tw_emu_has_quirk(TW_EMU_ADAPTIVE_ROUTING)},
        {MB_CAP_RELAXED_ORDER_ONLY, tw_emu_has_quirk(TW_EMU_RELAXED_ORDER_ONLY)},
        {MB_CAP_TAG_MATCHING, has_tm},
        {MB_CAP_RNDV_OFFLOAD_RC, has_tm},
        {MB_CAP_RNDV_OFFLOAD_DC, has_tm && has_dc && tw_emu_has(TW_EMU_DC_TM)},
        {MB_CAP_LOG_TAG_LIST_SZ, has_tm ? TW_EMU_MLX5_LOG_LIST : 0},
        {MB_CAP_LOG_MAX_XRQ, 16},
    };

    for (size_t i = 0; i < TW_COUNT(caps); i++)
        tw_emu_field_set(out, caps[i].field, caps[i].value);
}

/* Swap and add, plain and masked, on 4 and 8 bytes. */
static void caps_atomic(uint8_t *out)
{
    tw_emu_field_set(out, MB_ATOMIC_HOST_ORDER, 1);
    tw_emu_field_set(out, MB_ATOMIC_OPERATIONS, 0xf);
    tw_emu_field_set(out, MB_ATOMIC_SIZES_QP, 4 | 8);
    tw_emu_field_set(out, MB_ATOMIC_SIZES_DC, 4 | 8);
}

int tw_emu_devx_query_caps(struct tw_emu_mailbox *mailbox)
{
    const unsigned page = tw_emu_get(mailbox, MB_OP_MOD) >> 1;

    if (page == MB_PAGE_GENERAL)
        caps_general(mailbox->out);
    else if (page == MB_PAGE_ATOMIC)
        caps_atomic(mailbox->out);
    else if (page > MB_PAGE_LAST) /* the others are all zeros */
        return tw_emu_reject(mailbox, MB_STATUS_BAD_PARAMETER, "there is no page %#x", page);
    return 0;
}

int tw_emu_devx_query_lag(struct tw_emu_mailbox *mailbox)
{
    tw_emu_field_set(mailbox->out, MB_LAG_STATE, tw_emu_has_quirk(TW_EMU_BOND));
    return 0;
}
