/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Notes the uverbs commands that this process sends, whoever sends them, on
 * their way to the emulator.
 */
#pragma once

#include <infiniband/verbs.h>
#include <rdma/hns-abi.h>

/* The last of each kind. */
struct spy_log {
    struct hns_roce_ib_alloc_ucontext context;
    struct ib_uverbs_ex_create_cq cq;
    struct hns_roce_ib_create_cq cq_rings;
    struct ib_uverbs_ex_create_qp qp;
    struct hns_roce_ib_create_qp qp_rings;
    struct ib_uverbs_modify_qp moves[IBV_QPS_ERR + 1]; /* by the new state */
};

/* Empties LOG and writes to it from now on. NULL stops. */
void spy_start(struct spy_log *log);
