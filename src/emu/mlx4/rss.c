/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands for receive WQs, indirection tables and RSS QPs. */
#include "emu/mlx4/mlx4.h"

#include <rdma/mlx4-abi.h>

static struct sn_mlx4_numbering *numbering(const struct tw_emu_object *object)
{
    return &((struct tw_emu_mlx4_context *)object->context)->numbering;
}

static void wq_release(struct tw_emu_object *object)
{
    sn_mlx4_wq_destroy(&((struct tw_emu_mlx4_wq *)object)->model, numbering(object));
}

static int wq_set_up(struct tw_emu_command *command, struct tw_emu_mlx4_wq *wq)
{
    const struct ib_uverbs_ex_create_wq *request = command->in;
    struct ib_uverbs_ex_create_wq_resp *response = command->out;
    const struct tw_emu_object *pd = tw_emu_object_hold(&wq->object, TW_EMU_PD, request->pd_handle);
    struct tw_emu_mlx4_cq *cq = tw_emu_object_hold(&wq->object, TW_EMU_CQ, request->cq_handle);
    struct mlx4_ib_create_wq driver;
    struct tw_error error;

    tw_emu_driver_read(command, &driver, sizeof(driver));
    if (!pd || !cq)
        return tw_emu_refuse(EINVAL, "no such PD or CQ");
    if (request->wq_type != IBV_WQT_RQ || request->create_flags || driver.comp_mask)
        return tw_emu_refuse(EOPNOTSUPP, "only receive WQs without flags are modelled");

    /* A WQ is a QP to the hardware, so its buffer has a send queue of one block. */
    const struct tw_emu_mlx4_buffer buffer = {
        driver.buf_addr,        driver.db_addr,    0,
        TW_MLX4_MIN_LOG_STRIDE, &response->max_wr, &response->max_sge};
    struct sn_mlx4_wq_attr attr = {.pd = pd->handle, .cq = &cq->model};
    const uint8_t *unused_sq;

    response->max_wr = request->max_wr;
    response->max_sge = request->max_sge;
    const int status = tw_emu_mlx4_buffer_take(&wq->object, &buffer, &attr, &unused_sq);
    if (status)
        return status;
    if (sn_mlx4_wq_init(&wq->model, tw_emu_mlx4_nic(), &attr, numbering(&wq->object),
                        driver.log_range_size, &error))
        return tw_emu_refuse_for(&error);
    response->response_length = sizeof(*response);
    response->wq_handle = wq->object.handle;
    response->wqn = wq->model.number;
    wq->object.user_handle = request->user_handle;
    wq->object.release = wq_release;
    return 0;
}

static int create_wq(struct tw_emu_command *command)
{
    struct tw_emu_mlx4_wq *wq = tw_emu_object_create(command->context, TW_EMU_WQ, sizeof(*wq));

    return wq ? tw_emu_object_commit(&wq->object, wq_set_up(command, wq)) : ENOMEM;
}

static int modify_wq(struct tw_emu_command *command)
{
    const struct ib_uverbs_ex_modify_wq *request = command->in;
    struct tw_emu_mlx4_wq *wq = tw_emu_object_find(command->context, TW_EMU_WQ, request->wq_handle);
    struct tw_error error;

    if (!wq || !request->attr_mask)
        return tw_emu_refuse(EINVAL, "no such WQ, or nothing to change");
    if (request->attr_mask & IBV_WQ_ATTR_FLAGS)
        return tw_emu_refuse(EOPNOTSUPP, "a WQ has no flags");
    if ((request->attr_mask & IBV_WQ_ATTR_STATE) &&
        sn_mlx4_wq_modify(&wq->model, request->wq_state, &error))
        return tw_emu_refuse_for(&error);
    return 0;
}

static int destroy_wq(struct tw_emu_command *command)
{
    const struct ib_uverbs_ex_destroy_wq *request = command->in;
    struct ib_uverbs_ex_destroy_wq_resp *response = command->out;

    response->response_length = sizeof(*response);
    return tw_emu_queue_destroy(tw_emu_object_find(command->context, TW_EMU_WQ, request->wq_handle),
                                &response->events_reported);
}

/* A table holds more objects than tw_emu_object_hold has room for. */
static void table_release(struct tw_emu_object *object)
{
    const struct tw_emu_mlx4_table *table = (struct tw_emu_mlx4_table *)object;

    for (unsigned i = 0; i < table->size; i++)
        tw_container_of(table->wqs[i], struct tw_emu_mlx4_wq, model)->object.holders--;
}

static int table_set_up(struct tw_emu_command *command, struct tw_emu_mlx4_table *table)
{
    const struct ib_uverbs_ex_create_rwq_ind_table *request = command->in;
    struct ib_uverbs_ex_create_rwq_ind_table_resp *response = command->out;
    struct tw_error error;

    if (request->log_ind_tbl_size > SN_MLX4_LOG_MAX_TABLE)
        return tw_emu_refuse(EINVAL, "a table has at most %d entries", SN_MLX4_MAX_TABLE);
    table->object.release = table_release;
    while (table->size < 1u << request->log_ind_tbl_size) {
        struct tw_emu_mlx4_wq *wq =
            tw_emu_object_find(command->context, TW_EMU_WQ, request->wq_handles[table->size]);

        if (!wq)
            return tw_emu_refuse(EINVAL, "entry %u is no WQ", table->size);
        wq->object.holders++;
        table->wqs[table->size++] = &wq->model;
    }
    if (sn_mlx4_table_check(table->wqs, table->size, &error))
        return tw_emu_refuse_for(&error);
    response->response_length = sizeof(*response);
    response->ind_tbl_handle = table->object.handle;
    return 0;
}

static int create_table(struct tw_emu_command *command)
{
    struct tw_emu_mlx4_table *table =
        tw_emu_object_create(command->context, TW_EMU_TABLE, sizeof(*table));

    return table ? tw_emu_object_commit(&table->object, table_set_up(command, table)) : ENOMEM;
}

static int destroy_table(struct tw_emu_command *command)
{
    const struct ib_uverbs_ex_destroy_rwq_ind_table *request = command->in;

    return tw_emu_handle_destroy(command->context, TW_EMU_TABLE, request->ind_tbl_handle);
}

static void rss_qp_release(struct tw_emu_object *object)
{
    sn_mlx4_numbers_release(tw_emu_mlx4_nic(), ((struct tw_emu_qp *)object)->number, 1);
}

int tw_emu_mlx4_create_rss_qp(struct tw_emu_command *command, struct tw_emu_mlx4_qp *qp,
                              const struct ib_uverbs_ex_create_qp *request)
{
    const struct tw_emu_mlx4_table *table =
        tw_emu_object_hold(&qp->base.object, TW_EMU_TABLE, request->rwq_ind_tbl_handle);
    struct mlx4_ib_create_qp_rss driver;
    struct tw_error error;

    tw_emu_driver_read(command, &driver, sizeof(driver));
    if (!table || request->max_recv_wr || request->max_recv_sge)
        return tw_emu_refuse(EINVAL, "no such table, or a receive queue beside it");
    if (qp->base.send_cq || driver.comp_mask)
        return tw_emu_refuse(EOPNOTSUPP, "an RSS QP cannot send");
    if (driver.rx_hash_function != MLX4_IB_RX_HASH_FUNC_TOEPLITZ ||
        (driver.rx_hash_fields_mask & ~tw_emu_mlx4_hash_fields()))
        return tw_emu_refuse(EOPNOTSUPP, "hash function %u over fields %#llx",
                             driver.rx_hash_function, driver.rx_hash_fields_mask);
    if (sn_mlx4_rss_init(&qp->rss, table->wqs, table->size, driver.rx_hash_key,
                         driver.rx_hash_fields_mask, &error) ||
        !(qp->base.number = sn_mlx4_numbers_take(tw_emu_mlx4_nic(), 1, &error)))
        return tw_emu_refuse_for(&error);
    qp->base.object.release = rss_qp_release;
    return 0;
}

const struct tw_emu_verb tw_emu_mlx4_verbs[] = {
    {TW_EMU_EX_VERB(CREATE_WQ), offsetof(struct ib_uverbs_ex_create_wq, create_flags),
     sizeof(struct ib_uverbs_ex_create_wq_resp), create_wq, false},
    {TW_EMU_EX_VERB(MODIFY_WQ), offsetof(struct ib_uverbs_ex_modify_wq, flags), 0, modify_wq,
     false},
    {TW_EMU_EX_VERB(DESTROY_WQ), sizeof(struct ib_uverbs_ex_destroy_wq),
     sizeof(struct ib_uverbs_ex_destroy_wq_resp), destroy_wq, true},
    {TW_EMU_EX_VERB(CREATE_RWQ_IND_TBL), sizeof(struct ib_uverbs_ex_create_rwq_ind_table),
     sizeof(struct ib_uverbs_ex_create_rwq_ind_table_resp), create_table, false},
    {TW_EMU_EX_VERB(DESTROY_RWQ_IND_TBL), sizeof(struct ib_uverbs_ex_destroy_rwq_ind_table), 0,
     destroy_table, true},
    {TW_EMU_EX_VERB(CREATE_FLOW), sizeof(struct ib_uverbs_create_flow),
     sizeof(struct ib_uverbs_create_flow_resp), tw_emu_mlx4_create_flow, false},
    {TW_EMU_EX_VERB(DESTROY_FLOW), sizeof(struct ib_uverbs_destroy_flow), 0,
     tw_emu_mlx4_destroy_flow, true},
    {0},
};
