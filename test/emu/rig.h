/* SPDX-License-Identifier: BSD-3-Clause */
/* An open emulated device, reached through the stock libraries only. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <infiniband/mlx5dv.h>
#include <stdbool.h>

#define RIG_DEPTH 16

struct rig {
    struct ibv_context *context;
    struct ibv_port_attr port;
    union ibv_gid gid;
    struct ibv_pd *pd;
    struct ibv_mr *mr;
    struct ibv_comp_channel *channel;
    struct ibv_cq *send_cq;
    struct ibv_cq *recv_cq; /* on the channel */
    struct ibv_qp *sender;  /* connected to each other */
    struct ibv_qp *receiver;
    _Alignas(4096) uint8_t memory[8192];
};

extern struct rig rig;

int rig_open(void **state);
int rig_close(void **state);
#define RIG_TEST(function) cmocka_unit_test_setup_teardown(function, rig_open, rig_close)

#define assert_refused(pointer, code)                                                              \
    do {                                                                                           \
        assert_null(pointer);                                                                      \
        assert_int_equal(errno, code);                                                             \
    } while (0)

struct ibv_ah_attr rig_address(void);
struct ibv_qp *rig_create_qp(enum ibv_qp_type type, struct ibv_cq *recv_cq, struct ibv_srq *srq);
void rig_connect(struct ibv_qp *qp, const struct ibv_qp *peer);

/* Sends come from the first half of the memory, and receives go to the second. */
struct ibv_sge rig_span(size_t offset, uint32_t length);
void rig_receive(struct ibv_qp *qp, uint32_t length);
void rig_send(struct ibv_qp *qp, uint32_t length, unsigned flags);

struct ibv_wc rig_complete(struct ibv_cq *cq, enum ibv_wc_status status);

/* Returns once the NIC has seen all that has been posted. */
void rig_settle(void);
bool rig_is_readable(int fd, bool wait);
void rig_expect_event(enum ibv_event_type type);
