/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Generic datatypes that are started before UCP gets them, above all in receives that it gets late.
 *
 * UCP calls start_unpack when a receive is posted, and programs rely on that: Open MPI takes its
 * reference to the datatype there, and the user may free it next. So the front calls start_unpack
 * at the same moment, and later gives UCP a datatype of its own that goes on from that state.
 */
#pragma once

#include "base/compiler.h"
#include "front/ucp.h"

struct tw_front_started {
    const ucp_generic_dt_ops_t *ops; /* the program's, or NULL */
    void *state;
};

/*
 * UCP cannot be asked for a datatype's functions, so the front notes them. False without memory.
 * A datatype needs no context, so this may come before tw_ucp is filled in, and takes CREATE.
 */
bool tw_front_datatype_add(ucp_datatype_t datatype, const ucp_generic_dt_ops_t *ops, void *context,
                           __typeof__(ucp_dt_create_generic) *create);
void tw_front_datatype_remove(ucp_datatype_t datatype);

/*
 * The bytes that a send has, or 0 if that is unknown. A generic datatype tells only once it has
 * been started, and MPICH's may start only once. So BUFFER and PARAM become what UCP is to get.
 */
size_t tw_front_measure_send(const void **buffer, size_t count, ucp_request_param_t *param);

/* Starts to unpack, and replaces BUFFER and DATATYPE with what UCP is to get. */
void tw_front_unpacking_start(struct tw_front_started *unpacking, void **buffer, size_t count,
                              ucp_datatype_t *datatype);

/* STATE is a struct tw_front_started. */
void tw_front_unpacking_finish(void *state);

TW_INLINE ucp_datatype_t tw_front_datatype_of(const ucp_request_param_t *param)
{
    return param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE ? param->datatype
                                                            : ucp_dt_make_contig(1);
}

TW_INLINE enum ucp_dt_type tw_front_datatype_class(const ucp_request_param_t *param)
{
    return tw_front_datatype_of(param) & UCP_DATATYPE_CLASS_MASK;
}
